#include "analyzers/analysis.h"
#include "tests/support/expect.h"
#include "tests/support/made_up_step.h"

namespace bwprobe::test {
namespace {

const Pass kFirst{"first", {buffer(0)}, {buffer(1)}};
const Pass kSecond{"second", {buffer(1)}, {buffer(2)}};

TEST(UnfusedKernels, AreFoundInRecordedProgramsWithTheirGains) {
  expect_step_lesson("two-passes", "unfused-kernels", 0.1);
  expect_twins("steps/velocity_update", "unfused-kernels", 0.15);
  EXPECT_EQ(said(recorded("real/gated_block.bad")), "warning[unfused-kernels]");
}

TEST(UnfusedKernels, SaveATemporarysWriteAndItsRead) {
  const Diagnosis diagnosis = diagnose_step({kFirst, kSecond});
  EXPECT_EQ(said(diagnosis), "warning[unfused-kernels]");
  EXPECT_THAT(evidence(diagnosis), HasSubstr("first, second (main.cu:50)"));
  EXPECT_EQ(measured(diagnosis, "avoidable_bytes"), 512 * kMiB);
  EXPECT_NEAR(gain(diagnosis), 2, 0.05);
}

TEST(UnfusedKernels, StillWriteWhatLaterWorkReads) {
  const Pass backward{"backward", {buffer(1, 4)}, {buffer(3)}};
  const Pass unseen{.name = "gemm", .pointers = {buffer(1).address}};
  for (const Pass& later : {backward, unseen})
    EXPECT_EQ(measured(diagnose_step({kFirst, kSecond, later}), "avoidable_bytes"), 256 * kMiB);
}

TEST(UnfusedKernels, ReachAcrossAReductionOfRowsButNotOfEverything) {
  const auto reducing_to = [](std::uint64_t bytes, const char* library, double disorder = 0) {
    const Extent sums = part_of(buffer(3), bytes);
    return said(diagnose_step(
        {{"sum", {buffer(0, 1, disorder)}, {sums}}, {"divide", {buffer(0), sums}, {buffer(1)}}},
        library));
  };
  EXPECT_EQ(reducing_to(64 << 10, "PyTorch"), "warning[unfused-kernels]");
  EXPECT_EQ(reducing_to(64 << 10, ""), "note[unfused-kernels]");
  EXPECT_EQ(reducing_to(64 << 10, "PyTorch", 0.01), "");
  EXPECT_EQ(reducing_to(1 << 10, "PyTorch"), "");
}

TEST(UnfusedKernels, AreNoStencilWithTheUpdateOfItsInput) {
  const Pass stencil{"stencil", {buffer(0, 3)}, {buffer(1)}};
  EXPECT_EQ(said(diagnose_step({stencil, {"update", {buffer(0), buffer(1)}, {buffer(0)}}})), "");
  EXPECT_EQ(said(diagnose_step({stencil, kSecond})), "warning[unfused-kernels]");
}

TEST(UnfusedKernels, AreNoLoopThatRepeatsOneLaunch) {
  std::vector<Pass> trial(6, {"saxpy", {buffer(0), buffer(1)}, {buffer(1)}});
  trial[0] = {"memset", {}, {buffer(1)}};
  EXPECT_EQ(said(diagnose_step(trial)), "");
}

TEST(UnfusedKernels, AreNotJudgedByALaunchThatHadOtherArguments) {
  Capture capture = repeating({kFirst, kSecond});
  for (FollowedWork& work : capture.followed_work)
    work.arguments = work.launch.name == "second" ? 7 : 0;
  EXPECT_EQ(said(Analysis(capture).diagnose()), "");
}

TEST(UnfusedKernels, AreNotInTwoModules) {
  const auto with_second_in = [](const char* module) {
    Capture capture = repeating({kFirst, kSecond});
    Process& process = capture.processes[0];
    for (Site& site : process.sites) site.module = "First";
    process.sites.emplace_back(process.sites.at(process.calls[0].site)).module = module;
    bool is_second = false;
    for (Call& call : process.calls) {
      if (call.kind != CallKind::kLaunch) continue;
      if (is_second) call.site = static_cast<std::uint32_t>(process.sites.size() - 1);
      is_second = !is_second;
    }
    return said(Analysis(capture).diagnose());
  };
  EXPECT_EQ(with_second_in("First"), "warning[unfused-kernels]");
  EXPECT_EQ(with_second_in("Second"), "");
}

TEST(UnfusedKernels, AreNotThoseThatNeedOneAnothersBlocks) {
  const auto with = [](auto change) {
    Pass first = kFirst;
    Pass second = kSecond;
    change(first, second);
    return said(diagnose_step({first, second}));
  };
  EXPECT_EQ(with([](Pass&, Pass& stencil) { stencil.read = {buffer(1, 3)}; }), "");
  EXPECT_EQ(with([](Pass&, Pass& gather) { gather.read = {buffer(1, 1, 0.25)}; }), "");
  EXPECT_EQ(with([](Pass& scatter, Pass&) { scatter.written = {buffer(1, 1, 0.25)}; }), "");
  EXPECT_EQ(with([](Pass& sum, Pass&) { sum.has_atomics = true; }), "");
  EXPECT_EQ(with([](Pass&, Pass& sort) { sort.shared_bytes = 4096; }), "");
  EXPECT_EQ(with([](Pass&, Pass& busy) { busy.slowdown = 3; }), "");
  EXPECT_EQ(with([](Pass&, Pass& timed_apart) { timed_apart.follows_clock_read = true; }), "");
  EXPECT_EQ(with([](Pass&, Pass& unrelated) { unrelated.read = {buffer(3)}; }), "");
}

TEST(UnfusedKernels, AsksNoCompilerForASparseOptimizer) {
  EXPECT_EQ(alarms(recorded("jobs/ad_clicks.good")), "");
}

TEST(UnfusedKernels, AreANoteWhereTheHostBarelyKeepsUp) {
  EXPECT_EQ(said(recorded("jobs/leaf_disease_student.good")), "note[unfused-kernels]");
}

}  // namespace
}  // namespace bwprobe::test
