#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis with_shared_load(std::uint32_t width, std::uint64_t stride) {
  Kernel kernel{.duration = 900 * kMicrosecond};
  kernel.accesses.push_back({Operation::kLoad, width,
                             [=](std::uint64_t t, std::uint64_t) { return t % 32 * stride; }, 4, 0,
                             Space::kShared});
  return diagnose(kernel);
}

TEST(BankConflict, FiresOnARecordedTransposeWithEitherView) {
  const Diagnosis bad = recorded("cases/matrix_flip.bad");
  ASSERT_EQ(said(bad), "warning[bank-conflict]");
  EXPECT_EQ(line_of(bad), 15);
  EXPECT_NEAR(measured(bad, "conflict_ways"), 32, 1e-6);
  EXPECT_EQ(said(recorded("cases/matrix_flip.bad", View::kAddresses)), "warning[bank-conflict]");
  EXPECT_EQ(said(recorded("cases/matrix_flip.good")), "");
}

TEST(BankConflict, IsNotMisledByPaddingBroadcastsOrWideAccesses) {
  EXPECT_EQ(said(with_shared_load(4, 128)), "warning[bank-conflict]");
  EXPECT_EQ(said(with_shared_load(4, 132)), "");
  EXPECT_EQ(said(with_shared_load(4, 0)), "");
  EXPECT_EQ(said(with_shared_load(16, 16)), "");
}

}  // namespace
}  // namespace bwprobe::test
