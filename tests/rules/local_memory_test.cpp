#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

TEST(LocalMemory, FindsRecordedSpillsWithEitherView) {
  const Diagnosis bad = recorded("cases/frame_mean.bad");
  ASSERT_EQ(said(bad), "warning[local-memory]");
  EXPECT_THAT(bad.findings[0].title, HasSubstr("register spills"));
  EXPECT_EQ(line_of(bad), 13);
  EXPECT_EQ(said(recorded("cases/frame_mean.bad", View::kCounters)), "warning[local-memory]");
  EXPECT_EQ(said(recorded("cases/frame_mean.bad", View::kAddresses)), "warning[local-memory]");
  EXPECT_EQ(said(recorded("cases/frame_mean.good")), "");
}

TEST(LocalMemory, TellsAnIndexedArrayFromASpill) {
  EXPECT_THAT(evidence(gallery("indexed-array/broken:large")),
              HasSubstr("indexes a per-thread array at run time"));
}

TEST(LocalMemory, TakesAnArrayWhoseIndexAllThreadsShareForNoSpill) {
  const Diagnosis bad = recorded("pairs/band_reorder.bad");
  EXPECT_THAT(bad.findings.at(0).title, HasSubstr("array in local memory"));
  EXPECT_THAT(bad.findings[0].fix, Not(HasSubstr("__launch_bounds__")));
  EXPECT_EQ(line_of(bad), 13);
  EXPECT_THAT(gallery("register-spill/broken:large").findings.at(0).title,
              HasSubstr("register spills"));
}

TEST(LocalMemory, IgnoresALittleOfIt) {
  EXPECT_EQ(said(diagnose({.duration = kMillisecond,
                           .counters = {{Metric::kLocalLoads, 1e4}, {Metric::kLocalStores, 1e4}}})),
            "");
}

TEST(LocalMemory, CountsTheInstructionsOfASinesSlowPathInItsGain) {
  EXPECT_NEAR(
      gain_over_real(recorded("mistakes/large_phase.bad"), recorded("mistakes/large_phase.good")),
      1, 0.25);
}

TEST(LocalMemory, ClaimsNoSpillsWithoutTheAddresses) {
  const Diagnosis diagnosis = recorded("pairs/band_reorder.bad", View::kAddresses);
  EXPECT_THAT(diagnosis.findings.at(0).fix, HasSubstr("-Xptxas -v"));
}

TEST(LocalMemory, IsAnArrayAndNoSpillHoweverFewLanesUseIt) {
  Capture capture = recorded_capture("patterns/nearest_shops.bad");
  for (AddressSample& sample : capture.address_samples) {
    for (WarpTrace& warp : sample.warps) {
      for (InstructionTrace& trace : warp.traces) {
        if (sample.instructions[trace.instruction].space == Space::kLocal)
          trace.active_lanes = trace.executions;
      }
    }
  }
  EXPECT_THAT(evidence(Analysis(capture).diagnose()), HasSubstr("a per-thread array"));
}

TEST(LocalMemory, IsOnlyANoteForAnArrayThatFitsNowhereAndKeepsChanging) {
  Capture capture = recorded_capture("patterns/nearest_shops.bad");
  for (AddressSample& sample : capture.address_samples) sample.local_bytes = 4096;
  EXPECT_THAT(alarms(Analysis(capture).diagnose()), Not(HasSubstr("local-memory")));
  EXPECT_EQ(alarms(recorded("reported/radio_codes.bad")), "warning[local-memory]");
}

TEST(LocalMemory, TakesNoArrayBesideASmallTableForASinesSlowPath) {
  Capture capture = recorded_capture("mistakes/large_phase.bad");
  expect_words(Analysis(capture).diagnose(), "sine or cosine", "-");
  // The table's loads now come after the stores, which so cannot keep their products.
  for (AddressSample& sample : capture.address_samples) {
    for (Instruction& access : sample.instructions) {
      if (access.space == Space::kGlobal && access.operation == Operation::kLoad)
        access.offset += 24 * kOpBytes;
    }
  }
  expect_words(Analysis(capture).diagnose(), "local memory", "sine or cosine");
}

TEST(LocalMemory, GivesASineTheSameFixInTriton) {
  EXPECT_THAT(fix(with_changed("mistakes/large_phase.bad", as_triton)), HasSubstr("few periods"));
}

}  // namespace
}  // namespace bwprobe::test
