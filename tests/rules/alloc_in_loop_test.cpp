#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis allocating(Time cost, std::uint64_t growth) {
  Program program;
  for (std::uint64_t i = 0; i < 10; ++i) {
    program.call(CallKind::kAlloc, cost, 15, 0x1000, kMiB + i * growth);
    program.launch({});
    program.call(CallKind::kFree, cost, 17, 0x1000);
  }
  return program.diagnose();
}

TEST(AllocInLoop, FiresOnARecordedLoopAndNotOnAPool) {
  EXPECT_EQ(said(recorded("programs/scratch_per_step")), "warning[alloc-in-loop]");
  EXPECT_THAT(said(recorded("programs/pooled_scratch")), Not(HasSubstr("alloc-in-loop")));
}

TEST(AllocInLoop, CountsOnlyTheTimeThatTheGpuStandsIdle) {
  const Diagnosis slow = allocating(180 * kMicrosecond, 0);
  ASSERT_EQ(said(slow), "warning[alloc-in-loop]");
  EXPECT_EQ(line_of(slow), 15);
  EXPECT_NEAR(gain(slow), 1.9, 0.1);
  EXPECT_EQ(said(allocating(2 * kMicrosecond, 0)), "");
}

TEST(AllocInLoop, LeavesASweepOverSizesAlone) {
  EXPECT_EQ(said(allocating(180 * kMicrosecond, kMiB)), "");
}

TEST(AllocInLoop, SeesAPoolOrACacheThatIsEmptied) {
  expect_twins("missed/frame_sharpen", "alloc-in-loop", 0.1);
  EXPECT_THAT(recorded("missed/frame_sharpen.bad").findings.at(0).fix,
              HasSubstr("release threshold"));
  expect_twins("host/tidy_memory", "alloc-in-loop", 0.25);
  EXPECT_THAT(recorded("host/tidy_memory.bad").findings.at(0).fix, HasSubstr("empty_cache()"));
}

}  // namespace
}  // namespace bwprobe::test
