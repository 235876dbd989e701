#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(NarrowAccess, FiresOnARecordedBytePerThread) {
  const Diagnosis bad = recorded("cases/image_brighten.bad");
  ASSERT_EQ(said(bad), "warning[narrow-access]");
  const Diagnosis good = recorded("cases/image_brighten.good");
  EXPECT_EQ(said(good), "");
  EXPECT_NEAR(gain_over_real(bad, good), 1, 0.1);
}

TEST(NarrowAccess, WarnsOfAWordPerThreadThatCostsMuchAndNotOfManyWords) {
  EXPECT_EQ(said(gallery("copy-width/float:large")), "warning[narrow-access]");
  EXPECT_EQ(said(gallery("bitwise-and/word-per-thread:large")), "note[narrow-access]");
  EXPECT_EQ(said(gallery("scale/loads-in-flight:large")), "");
}

TEST(NarrowAccess, JudgesTwoKernelsAlikeThatEachReadTwoNeighbours) {
  EXPECT_EQ(said(recorded("pairs/price_momentum.good")), "warning[narrow-access]");
  EXPECT_THAT(said(recorded("pairs/price_momentum.bad")), HasSubstr("warning[narrow-access]"));
}

TEST(NarrowAccess, IsSilentIfArithmeticIsWhatTheKernelWaitsFor) {
  Kernel kernel{.duration = 110 * kMicrosecond, .accesses = {load(1, 1), store(1, 1)}};
  EXPECT_EQ(said(diagnose(kernel)), "warning[narrow-access]");
  kernel.counters = {{Metric::kFmaPercent, 90}};
  EXPECT_EQ(said(diagnose(kernel)), "");
  EXPECT_EQ(diagnose(kernel).kernels.at(0).verdict, Verdict::kArithmeticBound);
}

}  // namespace
}  // namespace bwprobe::test
