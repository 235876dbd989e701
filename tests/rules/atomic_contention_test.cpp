#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

Diagnosis adding_to(std::uint64_t counters) {
  const Access add{Operation::kAtomic, 4,
                   [=](std::uint64_t t, std::uint64_t) { return t % counters * 4; }, 1, 1};
  return diagnose({.duration = 6 * kMillisecond, .accesses = {load(16, 16), add}});
}

TEST(AtomicContention, FiresOnARecordedSumAndNotOnOneAtomicPerBlock) {
  EXPECT_EQ(said(gallery("atomic-sum/broken:large")), "warning[atomic-contention]");
  EXPECT_EQ(said(gallery("atomic-sum/fixed:large")), "");
}

TEST(AtomicContention, IsTheCauseInARecordedHistogramAndNotInItsPrivatizedTwin) {
  EXPECT_EQ(said(recorded("pairs/latency_histogram.bad")), "warning[atomic-contention]");
  EXPECT_EQ(said(recorded("pairs/latency_histogram.good")), "");
}

TEST(AtomicContention, NeedsBlocksToMeetAtAnAddress) {
  EXPECT_THAT(adding_to(64).findings.at(0).fix, HasSubstr("shared memory"));
  EXPECT_EQ(said(adding_to(1 << 25)), "");
}

TEST(AtomicContention, IsFoundAtOneHotAddressAmongColdOnes) {
  expect_kernel_twins("missed/token_grads", "atomic-contention", 0.35);
}

TEST(AtomicContention, IsFoundWhereOnlyAWarpsOwnLanesMeet) {
  const Diagnosis diagnosis = recorded("reported/home_batteries.bad");
  ASSERT_EQ(alarms(diagnosis), "warning[atomic-contention]");
  EXPECT_THAT(evidence(diagnosis), HasSubstr("32 lanes of a warp meet at 1 address"));
}

TEST(AtomicContention, MovesASmallTableToSharedMemoryAndSortsNothing) {
  expect_kernel_twins("reported/lidar_heights", "atomic-contention", 0.2);
  expect_words(recorded("reported/lidar_heights.bad"), "own copy in shared memory", "sort");
}

TEST(AtomicContention, CopiesNoArrayThatSharedMemoryCannotHold) {
  const Access add{Operation::kAtomic, 4,
                   [](std::uint64_t t, std::uint64_t) { return t % 4 * 65536; }, 1, 1};
  EXPECT_THAT(
      diagnose({.duration = 20 * kMillisecond, .accesses = {load(16, 16), add}}).findings.at(0).fix,
      HasSubstr("keep 32 copies"));
}

TEST(AtomicContention, SumsNoAtomicsOfASmallTableWhoseResultsAreUsed) {
  const Diagnosis diagnosis = with_changed("reported/lidar_heights.bad", [](Capture& capture) {
    for (AddressSample& sample : capture.address_samples) {
      for (Op& op : sample.outline) op.result_holds |= op.kind == OpKind::kAtomic ? 1 : 0;
    }
  });
  EXPECT_THAT(fix(diagnosis), HasSubstr("reserve them all"));
}

TEST(AtomicContention, CountsNoAddressesIfTheSampledBlocksDidNotMeet) {
  const Access add{Operation::kAtomic, 4,
                   [](std::uint64_t t, std::uint64_t) { return t / 256 % 64 * 128 + t % 32 * 4; },
                   1, 1};
  const Diagnosis diagnosis = diagnose({.duration = 6 * kMillisecond,
                                        .accesses = {load(16, 16), add},
                                        .counters = {{Metric::kAtomicPercent, 90}}});
  EXPECT_THAT(evidence(diagnosis), HasSubstr("queue up within"));
  EXPECT_THAT(fix(diagnosis), HasSubstr("own copy in shared memory"));
}

TEST(AtomicContention, MergesSwapsOnlyIfTheyUpdateAValue) {
  const auto swapping_beside = [](OpKind other) {
    const Access swap{Operation::kAtomic, 4,
                      [](std::uint64_t t, std::uint64_t) { return t % 64 * 4; }, 1, 1};
    Kernel kernel = in_a_loop({.duration = 6 * kMillisecond, .accesses = {load(16, 16), swap}},
                              Carried::kRecurrence, {other});
    kernel.outline[2].kind = OpKind::kCompareAndSwap;
    return diagnose(kernel);
  };
  EXPECT_EQ(said(swapping_beside(OpKind::kFloat)), "warning[atomic-contention]");
  const Diagnosis claims = swapping_beside(OpKind::kInteger);
  EXPECT_EQ(said(claims), "note[atomic-contention]");
  EXPECT_THAT(fix(claims), ::testing::StartsWith("if this compare-and-swap only updates"));
}

}  // namespace
}  // namespace bwprobe::test
