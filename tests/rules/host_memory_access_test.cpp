#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(HostMemoryAccess, IsFoundInARecordedProgramWithItsGain) {
  expect_lesson("host-memory", "host-memory-access", 0.15);
}

Diagnosis reading_host(int launches, bool waits) {
  constexpr std::uint64_t kBytes = 512 * kMiB;
  Program program;
  // A buffer that is gone cannot hold the launches' input.
  program.call(CallKind::kAllocHost, kMicrosecond, 1, 2, 8 * kBytes);
  program.call(CallKind::kFree, kMicrosecond, 1, 2);
  program.call(CallKind::kAllocHost, kMicrosecond, 1, 1, kBytes);
  for (int i = 0; i < launches; ++i) {
    program.launch({.duration = 11 * kMillisecond,
                    .footprint = {true, kBytes, kBytes, 2 * kBytes, 0, 0, kBytes}});
    if (waits) program.sync();
  }
  program.sync();
  return program.diagnose();
}

TEST(HostMemoryAccess, IsNoWarningIfTheBytesMayBeNewEachTime) {
  EXPECT_EQ(said(reading_host(5, false)), "warning[host-memory-access]");
  EXPECT_EQ(said(reading_host(5, true)), "note[host-memory-access]");
  const Diagnosis once = reading_host(1, false);
  EXPECT_EQ(said(once), "");
  EXPECT_EQ(once.kernels.at(0).verdict_text, "bound by PCIe");
}

}  // namespace
}  // namespace bwprobe::test
