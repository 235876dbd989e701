#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(NoMemoryTraffic, FiresOnRecordedKernelsWhoseWorkWasRemoved) {
  EXPECT_EQ(said(recorded("programs/loads_optimized_away")), "error[no-memory-traffic]");
  EXPECT_EQ(said(recorded("programs/loads_optimized_away", View::kCounters)),
            "error[no-memory-traffic]");
  EXPECT_EQ(said(recorded("programs/empty_kernel_overhead")), "");
}

TEST(NoMemoryTraffic, LeavesABenchmarkOfArithmeticAlone) {
  const auto with_instructions = [](double each_warp) {
    return diagnose({.duration = 90 * kMicrosecond,
                     .accesses = {},
                     .counters = {{Metric::kWarpInstructions, each_warp * 131072 * 8}}});
  };
  EXPECT_EQ(said(with_instructions(8)), "error[no-memory-traffic]");
  EXPECT_EQ(said(with_instructions(5000)), "");
}

}  // namespace
}  // namespace bwprobe::test
