#include "analyzers/analysis.h"
#include "analyzers/summary/program_account.h"
#include "reports/report.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

// A made-up call takes the host 4.1 us.
CheckedNumber launching(Time duration, const Pace& added) {
  Program program;
  const Kernel kernel{.duration = duration, .grid = {100}};
  program.launch(kernel);
  program.sync();
  const double start = program.clock(10);
  program.launch(kernel, 1000);
  program.sync();
  program.print(fmt::format("{:.6f} us", program.clock(20) - start));
  Capture capture = program.capture();
  capture.tracing_costs = {{added}};
  return Analysis(capture).diagnose().numbers.at(0);
}

TEST(OwnCost, OfTheHostCountsOnlyWhileTheHostSetsThePace) {
  EXPECT_NEAR(*launching(1000, {.launch_call = 1500}).true_value, 2600, 20);
  EXPECT_NEAR(*launching(2500, {.launch_call = 1500}).true_value, 3500, 20);
  EXPECT_NEAR(*launching(50'000, {.launch_call = 1500}).true_value, 50'000, 20);
}

TEST(OwnCost, OfTheGpuCountsOnlyWhileTheGpuSetsThePace) {
  EXPECT_NEAR(*launching(1000, {.serial_kernel = 3000}).true_value, 4100, 20);
  EXPECT_NEAR(*launching(50'000, {.serial_kernel = 3000}).true_value, 47'000, 20);
}

TEST(OwnCost, IsSaidBesideTheFigureOnlyWhereItMatters) {
  const auto report = [](Time duration) {
    return reports::terminal_report({.numbers = {launching(duration, {.serial_kernel = 3000})}},
                                    false);
  };
  EXPECT_THAT(report(33'000), HasSubstr("correct; tracing added 10% to its time"));
  EXPECT_THAT(report(300'000), Not(HasSubstr("tracing")));
}

// On the H100 that recorded them, the medians of five runs without bwprobe.
TEST(OwnCost, IsTakenOutOfRecordedPrograms) {
  for (const auto& [name, alone] :
       {std::pair("short-kernels", 224'870.0), {"small-copies", 599'010.0}}) {
    const CheckedNumber number = recorded(std::string("features/") + name).numbers.at(0);
    EXPECT_GT(number.printed_value, 1.4 * alone) << name;
    EXPECT_NEAR(number.true_value.value(), alone, 0.15 * alone) << name;
  }
}

TEST(TrueBandwidth, IsLeftOutIfOnlyACacheCouldGiveItAndNothingWasSampled) {
  Program program;
  const double ms = program.benchmark({.has_addresses = false});
  program.print(fmt::format("{:.5f} ms, {:.1f} GB/s", ms, 0x1p31 / ms / 1e6));
  EXPECT_EQ(program.diagnose().numbers.at(1).true_value, std::nullopt);
}

TEST(TrueBandwidth, IsNeverAboveWhatTheCardCanDo) {
  // Each thread loads its own element and its neighbours', and the program counts them all.
  const Kernel stencil{.accesses = {load(16, 16), load(16, 16), load(16, 16), store(16, 16)}};
  for (const double bytes_per_thread : {64.0, 80.0}) {
    Program program;
    const double ms = program.benchmark(stencil);
    program.print(fmt::format("{:.5f} ms, {:.1f} GB/s", ms, bytes_per_thread * 0x1p25 / ms / 1e6));
    EXPECT_NEAR(program.diagnose().numbers.at(1).true_value.value(), 2975, 30) << bytes_per_thread;
  }
}

Diagnosis sampled_with(std::uint32_t arguments, std::optional<Time> counted_time) {
  Program program;
  Kernel kernel;
  if (counted_time) kernel.counters = {{Metric::kDurationNs, *counted_time}};
  program.launch(kernel, 3);
  program.sync();
  for (Call& call : program.process().calls) call.amount = 1;
  Capture capture = program.capture();
  for (AddressSample& sample : capture.address_samples) sample.arguments = arguments;
  for (CounterSample& sample : capture.counter_samples) sample.arguments = arguments;
  return Analysis(capture).diagnose();
}

TEST(Samples, OfOtherWorkAreSetAside) {
  for (const Diagnosis& diagnosis :
       {sampled_with(2, std::nullopt), sampled_with(2, 280'000), sampled_with(1, 90'000)}) {
    EXPECT_EQ(diagnosis.kernels.at(0).verdict, Verdict::kNotSampled);
    EXPECT_THAT(diagnosis.gaps.at(0).what, HasSubstr("did other work when they were sampled"));
  }
}

TEST(RecordedFeatures, AreDisclosedAndRaiseNothing) {
  for (const auto& [name, gap] :
       {std::pair("less-work-later", "did other work when they were sampled"),
        {"green-context", "ran in a green context"},
        {"conditional-node", "has a conditional node"},
        {"events-in-graph", "events that a graph records"},
        {"child-grids", "launch others from the GPU"}}) {
    const Diagnosis diagnosis = recorded(std::string("features/") + name);
    EXPECT_EQ(said(diagnosis), "") << name;
    EXPECT_THAT(diagnosis.gaps.at(0).what, HasSubstr(gap));
  }
}

TEST(ATimer, ThatMayMissUnrecordedWorkIsNotConfirmed) {
  const auto verdict_if_it_ends = [](Time after_the_timer) {
    Program program;
    program.print(fmt::format("{:.5f} ms", program.benchmark({})));
    KernelRun unrecorded = program.process().kernels.back();
    unrecorded.correlation = 1'000'000;
    unrecorded.start = program.now() + after_the_timer - unrecorded.duration;
    program.process().kernels.push_back(unrecorded);
    return program.diagnose().numbers.at(0).verdict;
  };
  EXPECT_THAT(verdict_if_it_ends(10 * kMicrosecond), HasSubstr("not confirmed"));
  EXPECT_THAT(verdict_if_it_ends(100 * kMillisecond), ::testing::StartsWith("correct"));
  EXPECT_THAT(verdict_if_it_ends(-100 * kMillisecond), ::testing::StartsWith("correct"));
}

TEST(ABandwidth, OfAThirdFewerBytesThanWereMovedIsNotClean) {
  Program program;
  const Kernel kernel;
  const double ms = program.benchmark(kernel);
  const double moved = program.diagnose().kernels.at(0).useful_bytes.value();
  program.print(fmt::format("{:.6f} ms, {:.3f} GB/s", ms, 2.0 / 3 * moved / ms / 1e6));
  const Diagnosis diagnosis = program.diagnose();
  EXPECT_FALSE(diagnosis.numbers.at(1).is_correct);
  expect_words(diagnosis, "-", "no problems found");
}

TEST(ARateOfCopies, IsNotRecountedByTheKernelsBytes) {
  const CheckedNumber upload = recorded("reported_host/meter_billing.good").numbers.at(1);
  EXPECT_NEAR(upload.true_value.value() / upload.printed_value, 1, 0.05);
}

TEST(Samples, WithAnotherSeedButTheSameTimeAreKept) {
  for (const Diagnosis& diagnosis :
       {sampled_with(2, 365'000), sampled_with(1, std::nullopt), sampled_with(0, std::nullopt)}) {
    EXPECT_EQ(diagnosis.kernels.at(0).verdict, Verdict::kAtCeiling);
    EXPECT_THAT(diagnosis.gaps, ::testing::IsEmpty());
  }
}

void expect_in_ranges(const std::string& name, const std::vector<double>& alone_ms) {
  const std::vector<CheckedNumber> numbers = recorded(name).numbers;
  ASSERT_EQ(numbers.size(), alone_ms.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const CheckedNumber& number = numbers[i];
    const double error = number.true_value.value() / (alone_ms[i] * 1e6);
    EXPECT_LE(std::max(error, 1 / error), number.uncertainty) << number.line;
    EXPECT_LE(number.uncertainty * number.uncertainty, 1.5) << number.line;
  }
}

// The medians of five runs without bwprobe, on the H200 and the H100 that recorded them.
TEST(OwnCost, LeavesRangesThatHoldTheTimesOfLoopsThatTheHostBounds) {
  expect_in_ranges("host/loops", {26.8, 21.7, 23.6, 16.6, 15.8, 13.8, 19.7, 14.1});
  expect_in_ranges("host/loops_on_h100", {20.0, 19.4, 20.4, 12.9, 16.4, 10.2, 15.1, 10.9});
  EXPECT_EQ(recorded("host/heat_state.good").numbers.at(0).uncertainty, 1);
}

TEST(OwnCost, IsHiddenBehindTheGpuAlsoWhereAFrameworkWaitsWithNoCall) {
  EXPECT_NEAR(recorded("jobs/playlist_songs_jax.bad").numbers.at(0).true_value.value(), 2.197e6,
              0.05e6);
}

TEST(OwnCost, ThatIsNearlyAllOfASpanLeavesNoTrueValue) {
  EXPECT_EQ(recorded("jobs/playlist_songs_jax.good").numbers.at(0).true_value, std::nullopt);
}

TEST(ATimer, ThatNeverWaitsTakesItsEarlierRoundsForNoOtherWork) {
  EXPECT_EQ(recorded("reported_host/birdsong_tags.bad").numbers.at(0).other_work_share, 0);
}

TEST(AColdTime, LeavesOutTheLoadingOfTheDriver) {
  EXPECT_NEAR(recorded("reported_host/raffle_odds.bad").numbers.at(0).true_value.value(), 281e3,
              10e3);
}

TEST(ATimer, ThatNoFigureComesFromIsNoGap) {
  for (const Gap& gap : recorded("host/loops").gaps)
    EXPECT_THAT(gap.what, Not(HasSubstr("too much")));
}

TEST(ATimer, AroundPageFaultsGetsARangeThatHoldsItsTimeAlone) {
  constexpr double kAloneNs = 22.3e6;
  const CheckedNumber faulting = recorded("host/page_faults.bad").numbers.at(0);
  EXPECT_LE(faulting.true_value.value() / faulting.uncertainty, kAloneNs);
  EXPECT_GE(faulting.true_value.value() * faulting.uncertainty, 0.98 * faulting.printed_value);
  EXPECT_EQ(recorded("patterns/stereo_volume.good").numbers.at(0).uncertainty, 1);
}

TEST(RanksOnOneGpu, AreJudgedWithoutCountersByTheLaunchesThatRanAlone) {
  const Diagnosis diagnosis = recorded("features/ranks-take-turns");
  EXPECT_EQ(said(diagnosis), "warning[uncoalesced-strided]");
  EXPECT_EQ(line_of(diagnosis), 13);
}

TEST(ATimer, OwnsTheBackwardPassButNotTheStreamsOfOtherTimers) {
  const CheckedNumber step = recorded("steps/small_model.bad").numbers.at(0);
  EXPECT_EQ(step.verdict, "correct");
  EXPECT_LT(step.other_work_share, 0.05);
  EXPECT_NEAR(step.true_value.value() * (1 + step.tracing_share) / step.printed_value, 1, 0.05);
  EXPECT_EQ(recorded("programs/threads_own_streams").numbers.at(0).verdict,
            "includes waiting for other work");
}

TEST(AFigureThatFitsNoTimer, IsNotTakenForClean) {
  Program program;
  program.print(fmt::format("{:.5f} ms", 0.8317 * program.benchmark({})));
  const Diagnosis diagnosis = program.diagnose();
  EXPECT_EQ(standing_of(diagnosis), Standing::kOpen);
  EXPECT_THAT(diagnosis.gaps.at(0).what, HasSubstr("fits none of its timers"));
}

TEST(ATrueRange, BeginsNoLowerThanItsKernelsTime) {
  CheckedNumber number{.true_value = 100, .uncertainty = 1.25};
  EXPECT_EQ(number.true_range(), std::pair(80.0, 125.0));
  number.kernel_share = 0.875;
  EXPECT_EQ(number.true_range(), std::pair(87.5, 125.0));
  number.is_bandwidth = true;
  EXPECT_EQ(number.true_range(), std::pair(80.0, 100 / 0.875));
  for (const CheckedNumber& loop : recorded("host/loops").numbers) EXPECT_GT(loop.kernel_share, 0);
}

}  // namespace
}  // namespace bwprobe::test
