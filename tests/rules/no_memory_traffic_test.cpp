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

TEST(NoMemoryTraffic, TakesNoLaunchWithLittleToDoForAllOthers) {
  const Kernel corner{.duration = 2 * kMicrosecond,
                      .grid = {32},
                      .accesses = {},
                      .counters = {{Metric::kWarpInstructions, 8 * 32 * 8},
                                   {Metric::kLoadBytes, 0},
                                   {Metric::kStoreBytes, 4}},
                      .has_addresses = false};
  EXPECT_THAT(said(diagnose(corner)), HasSubstr("no-memory-traffic"));
  Kernel reading = corner;
  reading.counters[Metric::kLoadBytes] = 16;
  EXPECT_THAT(said(diagnose(reading)), Not(HasSubstr("no-memory-traffic")));
}

TEST(NoMemoryTraffic, DoubtsAGuardWhoseArgumentsKeepChanging) {
  const auto with_arguments = [](std::uint64_t sets, OpKind in_code) {
    Program program;
    const double ms = program.benchmark({.duration = 90 * kMicrosecond,
                                         .accesses = {},
                                         .counters = {{Metric::kWarpInstructions, 8 * 131072 * 8}},
                                         .outline = {{in_code}, {OpKind::kExit}}});
    program.print(fmt::format("{:.5f} ms", ms));
    std::uint64_t launches = 0;
    for (Call& call : program.process().calls) {
      if (call.kind == CallKind::kLaunch) call.amount = 1 + launches++ % sets;
    }
    return said(program.diagnose());
  };
  EXPECT_EQ(with_arguments(2, OpKind::kLoad), "error[no-memory-traffic]");
  EXPECT_EQ(with_arguments(9, OpKind::kInteger), "error[no-memory-traffic]");
  EXPECT_THAT(with_arguments(9, OpKind::kLoad), Not(HasSubstr("no-memory-traffic")));
}

}  // namespace
}  // namespace bwprobe::test
