#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

Kernel reading_with(std::uint32_t blocks, std::uint32_t threads, Time duration) {
  const std::uint64_t all = std::uint64_t{blocks} * threads;
  const Access read{.width = 16,
                    .offset = [=](std::uint64_t t, std::uint64_t i) { return 16 * (t + i * all); },
                    .iterations = (1 << 26) / all};
  return {.duration = duration, .grid = {blocks}, .block = {threads}, .accesses = {read}};
}

TEST(SmallGrid, FiresOnARecordedLaunchAndPredictsItsGain) {
  const Diagnosis bad = gallery("small-grid/broken:large");
  ASSERT_EQ(said(bad), "warning[small-grid]");
  EXPECT_NEAR(gain_over_real(bad, gallery("small-grid/fixed:large")), 1, 0.1);
}

TEST(SmallGrid, OutranksThePartialWarpOfASingleThread) {
  EXPECT_EQ(said(diagnose(reading_with(1, 1, 20000 * kMillisecond))), "warning[small-grid]");
}

TEST(SmallGrid, LeavesAPersistentKernelAndATinyOneAlone) {
  EXPECT_EQ(said(diagnose(reading_with(100, 256, 400 * kMicrosecond))), "");
  EXPECT_EQ(said(diagnose({.duration = 3 * kMicrosecond, .grid = {1}})), "");
}

TEST(SmallGrid, IsFoundWithoutCountersInAKernelThatOnlyStores) {
  const auto without_counters = [](const char* name) {
    return said(with_changed(name, [](Capture& capture) {
      capture.counter_samples.clear();
      capture.stall_samples.clear();
    }));
  };
  EXPECT_EQ(without_counters("mistakes/bit_sequence.bad"), "warning[small-grid]");
  EXPECT_EQ(without_counters("mistakes/bit_sequence.good"), "");
}

TEST(SmallGrid, PredictsTheGainOfSpreadingRecurrences) {
  EXPECT_NEAR(
      gain_over_real(recorded("patterns/pendulum_fan.bad"), recorded("patterns/pendulum_fan.good")),
      1, 0.2);
}

TEST(SmallGrid, SplitsALoopByWhatItCarries) {
  const auto fix_with = [](Carried carried) {
    return fix(with_loops_of("patterns/pendulum_fan.bad", carried));
  };
  EXPECT_THAT(fix_with(Carried::kCounters), ::testing::EndsWith("each thread doing less."));
  EXPECT_THAT(fix_with(Carried::kSequence), ::testing::EndsWith("each thread doing less."));
  EXPECT_THAT(fix_with(Carried::kTotal), HasSubstr("combine their partial results"));
  EXPECT_THAT(fix_with(Carried::kRunningTotal), HasSubstr("parallel scan"));
  EXPECT_THAT(fix_with(Carried::kRecurrence), HasSubstr("smaller blocks"));
}

TEST(SmallGrid, IsOnlyANoteForALoopThatCallsAFunction) {
  const Diagnosis diagnosis = with_loops_of("patterns/pendulum_fan.bad", Carried::kUnfollowed);
  EXPECT_EQ(said(diagnosis), "note[small-grid]");
  EXPECT_THAT(fix(diagnosis), ::testing::StartsWith("if a thread's steps do not need"));
}

TEST(SmallGrid, PartsNoThreadsThatMeetAtABarrier) {
  const Diagnosis diagnosis = with_changed("patterns/pendulum_fan.bad", [](Capture& capture) {
    for (StallSample& sample : capture.stall_samples) sample.outline[0].kind = OpKind::kBarrier;
  });
  EXPECT_EQ(alarms(diagnosis), "");
}

TEST(SmallGrid, SplitsNoRecurrenceInTritonEither) {
  const Diagnosis diagnosis = with_changed("patterns/cell_batches.bad", as_triton);
  EXPECT_THAT(fix(diagnosis), HasSubstr("merge them"));
  EXPECT_THAT(fix(with_changed("patterns/account_balance.bad", as_triton)), HasSubstr("BLOCK"));
}

}  // namespace
}  // namespace bwprobe::test
