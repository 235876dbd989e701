#include "analyzers/analysis.h"
#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

TEST(UncoalescedRowPerThread, NamesTheLineAndStrideInARecordedProgram) {
  const Diagnosis bad = recorded("cases/signal_energy.bad");
  ASSERT_EQ(said(bad), "warning[uncoalesced-row-per-thread]");
  EXPECT_EQ(line_of(bad), 8);
  EXPECT_EQ(measured(bad, "lane_stride_bytes"), 2048);
  EXPECT_DOUBLE_EQ(bad.kernels[0].load_efficiency.value(), 0.125);
  EXPECT_GT(bad.kernels[0].dram_bandwidth.value(), 500);
  EXPECT_GT(bad.kernels[0].occupancy.value(), 0.5);
  const Diagnosis good = recorded("cases/signal_energy.good");
  EXPECT_EQ(said(good), "");
  EXPECT_NEAR(gain_over_real(bad, good), 1, 0.1);
}

TEST(UncoalescedRowPerThread, FoldsASmallGridInAsASymptom) {
  const Diagnosis diagnosis = gallery("complex-copy/row-per-thread:original");
  ASSERT_EQ(said(diagnosis), "warning[uncoalesced-row-per-thread]");
  EXPECT_THAT(evidence(diagnosis), HasSubstr("Also, 12 blocks leave 120 of 132 SMs idle"));
}

TEST(UncoalescedRowPerThread, SeesThroughALoopThatWasUnrolledWhole) {
  Kernel kernel{.duration = 2 * kMillisecond, .grid = {32768}, .accesses = {}};
  for (std::uint64_t word = 0; word < 20; ++word) {
    kernel.accesses.push_back(
        {.offset = [=](std::uint64_t thread, std::uint64_t) { return 80 * thread + 4 * word; }});
  }
  EXPECT_EQ(said(diagnose(kernel)), "warning[uncoalesced-row-per-thread]");
}

TEST(UncoalescedRowPerThread, IsNotMisledByAGridStrideLoopOrABroadcast) {
  const Access strides{
      .width = 16,
      .offset = [](std::uint64_t thread, std::uint64_t i) { return 16 * (thread + i * 262144); },
      .iterations = 256};
  const Access broadcast{
      .offset = [](std::uint64_t thread, std::uint64_t i) { return thread / 32 * 4096 + 4 * i; },
      .iterations = 256,
      .buffer = 1};
  EXPECT_EQ(said(diagnose(
                {.duration = 2 * kMillisecond, .grid = {1024}, .accesses = {strides, broadcast}})),
            "");
  EXPECT_EQ(said(recorded("cases/channel_affine.good")), "");
}

TEST(UncoalescedRowPerThread, TakesARecordedStencilForNoReduction) {
  const Diagnosis diagnosis = recorded("pairs/scanline_blur.bad");
  EXPECT_THAT(diagnosis.findings.at(0).fix, HasSubstr("one thread per element"));
  EXPECT_NEAR(gain_over_real(diagnosis, recorded("pairs/scanline_blur.good")), 1, 0.2);
}

TEST(UncoalescedRowPerThread, OfAFewElementsIsNothingThatALibrarysCallerCanMend) {
  Access neighbours = load(2, 4);
  neighbours.iterations = 2;
  neighbours.offset = [](std::uint64_t thread, std::uint64_t i) { return 4 * thread + 2 * i; };
  for (const bool is_own : {true, false}) {
    Program program;
    program.benchmark({.duration = kMillisecond, .accesses = {neighbours, store(2, 2)}});
    Capture capture = program.capture();
    for (AddressSample& sample : capture.address_samples) {
      sample.entry = {};
      for (Instruction& instruction : sample.instructions) instruction.location = {};
    }
    for (Site& site : capture.processes[0].sites) site.library = is_own ? "" : "PyTorch";
    EXPECT_EQ(Analysis(capture).diagnose().findings.size(), is_own ? 1 : 0);
  }
}

TEST(UncoalescedRowPerThread, KeepsItsTripsWhenTheAxesAreSwapped) {
  EXPECT_NEAR(gain(recorded("patterns/shared_tastes.bad")), 4.668 / 1.237, 0.5);
}

Access along_rows(std::uint64_t (*row_of)(std::uint64_t thread), int buffer) {
  return {.offset = [=](std::uint64_t t, std::uint64_t i) { return row_of(t) * 4096 + 4 * i; },
          .iterations = 1024,
          .buffer = buffer};
}

TEST(UncoalescedRowPerThread, SwapsNoAxesIfBothPickARow) {
  const auto beside = [](const Access& other) {
    const Access by_x = along_rows([](std::uint64_t t) { return t % 32 + t / 256 % 32 * 32; }, 0);
    return said(diagnose({.duration = 20 * kMillisecond,
                          .grid = {4096},
                          .block = {32, 8},
                          .accesses = {by_x, other}}));
  };
  const Access y_picks_a_column{
      .offset = [](std::uint64_t t, std::uint64_t i) { return i * 4096 + t / 32 % 1024 * 4; },
      .iterations = 1024,
      .buffer = 1};
  EXPECT_EQ(beside(y_picks_a_column), "warning[uncoalesced-row-per-thread]");
  EXPECT_EQ(beside(along_rows([](std::uint64_t t) { return t / 32 % 1024; }, 1)), "");
}

TEST(UncoalescedRowPerThread, GivesNoWarpARowIfItsLanesShareManyLoadsAStep) {
  const auto with_shared_loads = [](std::uint64_t count) {
    const Access shared{.offset = [](std::uint64_t, std::uint64_t i) { return 4 * i; },
                        .iterations = 1024 * count,
                        .buffer = 1};
    return said(diagnose({.duration = 5 * kMillisecond,
                          .grid = {1024},
                          .accesses = {along_rows([](std::uint64_t t) { return t; }, 0), shared}}));
  };
  EXPECT_EQ(with_shared_loads(1), "warning[uncoalesced-row-per-thread]");
  EXPECT_EQ(with_shared_loads(8), "");
}

TEST(UncoalescedRowPerThread, PredictsTheGainOfTransposingRowsThatMustStayInOrder) {
  EXPECT_NEAR(
      gain_over_real(recorded("patterns/rod_sweep.bad"), recorded("patterns/rod_sweep.good")), 1,
      0.2);
}

TEST(UncoalescedRowPerThread, IsNoWarningForRecurrencesOverRowsOfUnevenLength) {
  const auto with = [](Carried carried) {
    return alarms(with_loops_of("patterns/node_forces.bad", carried));
  };
  EXPECT_EQ(with(Carried::kTotal), "warning[uncoalesced-row-per-thread]");
  EXPECT_THAT(with(Carried::kRecurrence), Not(HasSubstr("row-per-thread")));
}

TEST(UncoalescedRowPerThread, SharesAShortRowByWhatItsLoopCarries) {
  const Access row{.offset = [](std::uint64_t t, std::uint64_t i) { return 192 * t + 4 * i; },
                   .iterations = 48};
  const auto fix_with = [&](Carried carried) {
    return fix(diagnose(
        in_a_loop({.duration = 4 * kMillisecond, .grid = {16384}, .accesses = {row}}, carried)));
  };
  EXPECT_THAT(fix_with(Carried::kTotal),
              ::testing::StartsWith("give each row 16 neighbouring lanes, and reduce"));
  EXPECT_THAT(fix_with(Carried::kRunningTotal), HasSubstr("and scan across them"));
  for (const Carried carried : {Carried::kRecurrence, Carried::kUnfollowed})
    EXPECT_THAT(fix_with(carried), ::testing::StartsWith("if a row's steps can be taken in any"));
}

TEST(UncoalescedRowPerThread, JudgesNoUnrolledRowByTheLoopRoundIt) {
  Kernel kernel{.duration = 8 * kMillisecond, .grid = {4096}, .accesses = {}};
  for (std::uint64_t word = 0; word < 20; ++word) {
    kernel.accesses.push_back(
        {.offset = [=](std::uint64_t t,
                       std::uint64_t i) { return 80 * (t + (i << 20)) + 4 * word; },
         .iterations = 16});
  }
  EXPECT_THAT(fix(diagnose(in_a_loop(kernel, Carried::kCounters))),
              ::testing::StartsWith("if a row's steps can be taken in any"));
}

}  // namespace
}  // namespace bwprobe::test
