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

TEST(NoMemoryTraffic, TakesAtomicsForTraffic) {
  Access atomic = load(4, 4);
  atomic.operation = Operation::kAtomic;
  Kernel kernel{.accesses = {atomic},
                .counters = {{Metric::kWarpInstructions, 8 * 131072 * 8},
                             {Metric::kLoadBytes, 0},
                             {Metric::kStoreBytes, 0}}};
  EXPECT_THAT(said(diagnose(kernel)), Not(HasSubstr("no-memory-traffic")));
  kernel.has_addresses = false;
  EXPECT_EQ(said(diagnose(kernel)), "");
}

}  // namespace
}  // namespace bwprobe::test
