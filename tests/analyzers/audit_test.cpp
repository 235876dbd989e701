#include <algorithm>
#include <numeric>
#include "analyzers/analysis.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

using Reduce = std::function<double(std::vector<double>)>;

// Times eleven launches one by one, and prints what `reduce` makes of their milliseconds.
Diagnosis looping(bool waits, const Reduce& reduce) {
  Program program;
  std::vector<double> times;
  for (Time i = 0; i < 11; ++i) {
    const double start = program.clock(10);
    program.launch({});
    program.compute(i * 7919 % 13 * 311);
    if (waits) program.sync();
    program.compute(i * 104729 % 17 * 233);
    times.push_back(program.clock(20) - start);
    program.sync();
  }
  program.print(fmt::format("{:.6f} ms", reduce(times)));
  return program.diagnose();
}

double sum(const std::vector<double>& times) {
  return std::accumulate(times.begin(), times.end(), 0.0);
}

TEST(Audit, TracesWhatProgramsMakeOfALoop) {
  const std::map<std::string, Reduce> reductions = {
      {"sum", sum},
      {"mean", [](const auto& t) { return sum(t) / 11; }},
      {"mean after a warm-up", [](const auto& t) { return (sum(t) - t[0]) / 10; }},
      {"least", [](const auto& t) { return std::ranges::min(t); }},
      {"last", [](const auto& t) { return t.back(); }},
      {"median", [](auto t) { return std::ranges::sort(t), t[5]; }}};
  for (const auto& [name, reduce] : reductions) {
    EXPECT_EQ(looping(true, reduce).numbers.at(0).verdict, "correct") << name;
    EXPECT_EQ(said(looping(false, reduce)), "error[timer-before-sync]") << name;
  }
}

TEST(Audit, ConfirmsNothingThatItCannotTrace) {
  EXPECT_TRUE(looping(true, [](const auto& t) { return 1.37 * sum(t); }).numbers.empty());
}

TEST(Audit, PairsNoReadOfTheProgramWithOneDeepInALibrary) {
  Program program;
  program.clock(10);
  for (int i = 0; i < 3; ++i) {
    program.launch({});
    program.clock(0);
    program.process().clock_reads.back().site = kNoIndex;
  }
  program.sync();
  program.clock(20);
  const Capture capture = program.capture();
  const Analysis analysis(capture);
  std::vector<std::pair<bool, bool>> in_library;
  for (const Series& series : analysis.spans()[0].series())
    in_library.emplace_back(series.start_site == kNoIndex, series.stop_site == kNoIndex);
  EXPECT_THAT(in_library, ::testing::ElementsAre(std::pair(true, true), std::pair(false, false)));
}

TEST(Audit, DoesNotConfirmCpuTimeThatLeftOutTheWait) {
  Program program;
  program.benchmark({});
  std::vector<ClockRead>& reads = program.process().clock_reads;
  reads[1].value = reads[0].value + 123'456;
  program.print("0.123456 ms");
  const CheckedNumber number = program.diagnose().numbers.at(0);
  EXPECT_FALSE(number.is_correct);
  EXPECT_NEAR(number.true_value.value(), 3.6e6, 1e4);
}

TEST(Audit, GivesTheFunctionWithoutDebugInformation) {
  Program program;
  const double start = program.clock(10);
  program.launch({}, 5);
  program.print(fmt::format("{:.5f} ms", program.clock(20) - start));
  for (Site& site : program.process().sites) site.frames = {{.function = "run_benchmark"}};
  const Diagnosis diagnosis = program.diagnose();
  ASSERT_EQ(said(diagnosis), "error[timer-before-sync]");
  EXPECT_EQ(diagnosis.findings[0].location.value().function, "run_benchmark");
}

TEST(Audit, DoesNotGiveOneSizesBytesToAnotherInASweepWithOneGrid) {
  Program program;
  program.launch({});
  for (const Time quarters : {4, 4, 4, 4, 4, 8}) {
    program.record_event(1);
    program.launch({.duration = 90 * kMicrosecond * quarters});
    program.record_event(2);
    program.print(fmt::format("{:.1f} GB/s", static_cast<double>(quarters) * 256 * kMiB /
                                                 program.elapsed_ms(1, 2) / 1e6));
  }
  EXPECT_EQ(said(program.diagnose()), "");
}

}  // namespace
}  // namespace bwprobe::test
