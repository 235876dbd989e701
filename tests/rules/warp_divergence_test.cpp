#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis with_lanes(double active, double issue_percent) {
  return diagnose({.duration = 2 * kMillisecond,
                   .counters = {{Metric::kWarpInstructions, 1e9},
                                {Metric::kThreadInstructions, active * 1e9},
                                {Metric::kIssuePercent, issue_percent}}});
}

TEST(WarpDivergence, FiresOnRecordedBranchesAndPredictsItsGain) {
  const Diagnosis bad = gallery("warp-divergence/broken:large");
  ASSERT_EQ(said(bad), "warning[warp-divergence]");
  const Diagnosis good = gallery("warp-divergence/fixed:large");
  EXPECT_EQ(good.kernels.at(0).verdict, Verdict::kArithmeticBound);
  EXPECT_NEAR(gain_over_real(bad, good), 1, 0.1);
}

TEST(WarpDivergence, MattersOnlyWhereInstructionsAreTheLimit) {
  EXPECT_EQ(said(with_lanes(16, 90)), "warning[warp-divergence]");
  EXPECT_EQ(said(with_lanes(16, 10)), "");
  EXPECT_EQ(said(with_lanes(30, 90)), "");
}

}  // namespace
}  // namespace bwprobe::test
