#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis staged(std::uint64_t partner) {
  Kernel kernel{.duration = 500 * kMicrosecond};
  kernel.accesses.push_back({Operation::kStore, 16,
                             [](std::uint64_t t, std::uint64_t) { return 16 * t; }, 1, 0,
                             Space::kShared});
  kernel.accesses.push_back({Operation::kLoad, 16,
                             [=](std::uint64_t t, std::uint64_t) { return 16 * (t ^ partner); }, 1,
                             0, Space::kShared});
  return diagnose(kernel);
}

TEST(RedundantStaging, FiresOnRecordedTilesAndNotOnATranspose) {
  EXPECT_THAT(said(gallery("complex-copy/shared-tiles:large")), HasSubstr("[redundant-staging]"));
  EXPECT_EQ(said(gallery("bank-conflict/fixed:large")), "");
}

TEST(RedundantStaging, IsSilentOnceThreadsExchangeAnything) {
  EXPECT_EQ(said(staged(0)), "warning[redundant-staging]");
  EXPECT_EQ(said(staged(1)), "");
}

TEST(RedundantStaging, IsSilentOnARecordedTileThatOtherThreadsUpdateInPlace) {
  EXPECT_EQ(said(recorded("pairs/bin_cumulate.good")), "");
}

}  // namespace
}  // namespace bwprobe::test
