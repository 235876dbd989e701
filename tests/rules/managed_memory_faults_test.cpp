#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis faulting_in(int faulting_launches) {
  Program program;
  for (int i = 0; i < 10; ++i) {
    program.launch({.duration = i < faulting_launches ? 40 * kMillisecond : Kernel().duration});
    const KernelRun& run = program.process().kernels.back();
    if (i < faulting_launches)
      program.process().migrations.push_back({run.start, 39 * kMillisecond, 256 * kMiB});
    program.sync();
  }
  return program.diagnose();
}

TEST(ManagedMemoryFaults, FiresOnARecordedProgramAndNotOnItsPrefetchingTwin) {
  const Diagnosis bad = recorded("cases/vector_update.bad");
  ASSERT_EQ(said(bad), "warning[managed-memory-faults]");
  // Three timed launches over 256 MiB. CUPTI does not report every last page.
  EXPECT_GT(measured(bad, "migrated_bytes"), 2 * 256 * kMiB);
  EXPECT_LE(measured(bad, "migrated_bytes"), 3 * 256 * kMiB);
  // The wait fits in the time before the fix, and one copy over PCIe in the time after it.
  const Gain& fix = bad.findings[0].gain.value();
  EXPECT_LE(measured(bad, "stalled_seconds") * 1e9, fix.before);
  EXPECT_GT(fix.after, 14 * kMillisecond);
  EXPECT_EQ(alarms(recorded("cases/vector_update.good")), "");
}

TEST(ManagedMemoryFaults, TakesTheFirstTripForSetUp) {
  EXPECT_EQ(said(faulting_in(10)), "warning[managed-memory-faults]");
  EXPECT_EQ(said(faulting_in(1)), "");
}

TEST(ManagedMemoryFaults, BlamesTheLongestLaunchAndCountsTheKernels) {
  Program program;
  const auto fault = [&](const char* name, Time duration, std::uint32_t line) {
    program.call(CallKind::kContextSync, 0, line);
    const std::uint32_t site = program.process().calls.back().site;
    program.launch({.name = name, .duration = duration});
    program.process().calls.back().site = site;
    program.process().migrations.push_back(
        {program.process().kernels.back().start, duration * 9 / 10, 16 * kMiB});
    program.sync();
  };
  fault("sums", kMillisecond, 31);
  for (int i = 0; i < 5; ++i) {
    fault("sums", 40 * kMillisecond, 32);
    fault("scales", 10 * kMillisecond, 33);
  }
  const Diagnosis diagnosis = program.diagnose();
  EXPECT_EQ(line_of(diagnosis), 32);
  EXPECT_THAT(evidence(diagnosis), HasSubstr("launches of 2 kernels"));
  EXPECT_THAT(evidence(faulting_in(10)), Not(HasSubstr(" kernels")));
}

}  // namespace
}  // namespace bwprobe::test
