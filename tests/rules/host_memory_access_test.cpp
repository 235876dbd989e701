#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

TEST(HostMemoryAccess, IsFoundInARecordedProgramWithItsGain) {
  expect_lesson("host-memory", "host-memory-access", 0.15);
}

Diagnosis reading_host(int launches, int in_a_batch) {
  constexpr std::uint64_t kBytes = 512 * kMiB;
  Program program;
  // A buffer that is gone cannot hold the launches' input.
  program.call(CallKind::kAllocHost, kMicrosecond, 1, 2, 8 * kBytes);
  program.call(CallKind::kFree, kMicrosecond, 1, 2);
  program.call(CallKind::kAllocHost, kMicrosecond, 1, 1, kBytes);
  for (int i = 0; i < launches; ++i) {
    program.launch({.duration = 11 * kMillisecond,
                    .footprint = {true, kBytes, kBytes, 2 * kBytes, 0, 0, kBytes}});
    if ((i + 1) % in_a_batch == 0) program.sync();
  }
  program.sync();
  return program.diagnose();
}

TEST(HostMemoryAccess, IsNoWarningIfTheBytesMayBeNewEachTime) {
  EXPECT_EQ(said(reading_host(5, 5)), "warning[host-memory-access]");
  EXPECT_EQ(said(reading_host(5, 1)), "note[host-memory-access]");
  const Diagnosis once = reading_host(1, 1);
  EXPECT_EQ(said(once), "");
  EXPECT_EQ(once.kernels.at(0).verdict_text, "bound by PCIe");
}

TEST(HostMemoryAccess, PaysForACopyAfterEachWait) {
  EXPECT_THAT(fix(reading_host(20, 20)), HasSubstr("to the GPU once"));
  const Diagnosis in_batches = reading_host(20, 4);
  EXPECT_THAT(fix(in_batches), HasSubstr("each time that the host has filled it"));
  EXPECT_THAT(evidence(in_batches), HasSubstr("5 batches"));
  EXPECT_NEAR(gain(in_batches), 4, 0.4);
}

}  // namespace
}  // namespace bwprobe::test
