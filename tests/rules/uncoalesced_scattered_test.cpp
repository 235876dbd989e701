#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Kernel gathering_from(std::uint64_t words) {
  const Access gather{
      .offset = [=](std::uint64_t t,
                    std::uint64_t) { return (t * t * 2654435761 >> 7) % words * 4; },
      .buffer = 2};
  return {.duration = kMillisecond, .accesses = {gather}, .buffer_bytes = 4 * words};
}

TEST(UncoalescedScattered, FiresOnARecordedGather) {
  const Diagnosis bad = gallery("gather/broken:large");
  ASSERT_EQ(said(bad), "warning[uncoalesced-scattered]");
  EXPECT_NEAR(gain_over_real(bad, gallery("gather/fixed:large")), 1, 0.15);
  EXPECT_EQ(said(gallery("gather/fixed:large")), "");
}

TEST(UncoalescedScattered, LeavesLookupsInASmallTableAlone) {
  EXPECT_EQ(said(diagnose(gathering_from(1 << 26))), "warning[uncoalesced-scattered]");
  EXPECT_EQ(said(diagnose(gathering_from(1024))), "");
}

}  // namespace
}  // namespace bwprobe::test
