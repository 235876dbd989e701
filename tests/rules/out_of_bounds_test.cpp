#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(OutOfBounds, FiresOnARecordedGuardThatIsOffByOne) {
  const Diagnosis bad = gallery("complex-copy/past-the-end:large");
  ASSERT_EQ(said(bad), "error[out-of-bounds]");
  EXPECT_EQ(measured(bad, "overrun_bytes"), 8);
  EXPECT_EQ(said(gallery("complex-copy/flat:large")), "");
}

TEST(OutOfBounds, IsExactAtTheEndOfTheBuffer) {
  EXPECT_EQ(said(diagnose({.buffer_bytes = 512 * kMiB})), "");
  const Diagnosis over = diagnose({.buffer_bytes = 512 * kMiB - 4});
  ASSERT_EQ(said(over), "error[out-of-bounds]");
  EXPECT_EQ(measured(over, "overrun_bytes"), 4);
  EXPECT_EQ(line_of(over), 2) << "the store, which is worse than the load";
}

TEST(OutOfBounds, SaysNothingOfMemoryThatIsNowhereNearABuffer) {
  EXPECT_EQ(said(diagnose({.accesses = {load(16, 16, 7), store(16, 16)}})), "");
}

TEST(OutOfBounds, SuspectsTheComparisonOnlyIfOneElementIsOver) {
  EXPECT_THAT(gallery("complex-copy/past-the-end:large").findings.at(0).fix,
              HasSubstr("not equal to it"));
  EXPECT_THAT(recorded("pairs/price_momentum.bad").findings.at(0).fix, HasSubstr("offset"));
}

}  // namespace
}  // namespace bwprobe::test
