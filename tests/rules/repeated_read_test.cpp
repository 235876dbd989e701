#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(RepeatedRead, IsFoundInARecordedProgramWithItsGain) {
  expect_lesson("repeated-read", "repeated-read", 0.15);
}

Diagnosis reading_twice(std::uint64_t second_offset, double bytes_from_l2) {
  constexpr std::uint64_t kBytes = 512 * kMiB;
  Access again = load(16, 16);
  again.offset = [=](std::uint64_t thread, std::uint64_t) { return 16 * thread + second_offset; };
  return diagnose({.duration = 540 * kMicrosecond,
                   .accesses = {load(16, 16), again, store(16, 16)},
                   .counters = {{Metric::kLoadBytes, 2 * kBytes},
                                {Metric::kStoreBytes, kBytes},
                                {Metric::kLoadSectors, kBytes / 16},
                                {Metric::kL2ReadSectors, bytes_from_l2 / 32}},
                   .footprint = {true, kBytes, kBytes, 2 * kBytes}});
}

TEST(RepeatedRead, NeedsTheSameThreadsToFetchTheSameBytesFromBeyondL1) {
  EXPECT_EQ(said(reading_twice(0, 1024 * kMiB)), "warning[repeated-read]");
  EXPECT_EQ(said(reading_twice(0, 512 * kMiB)), "") << "L1 serves the second";
  EXPECT_EQ(said(reading_twice(32, 1024 * kMiB)), "") << "a stencil";
}

}  // namespace
}  // namespace bwprobe::test
