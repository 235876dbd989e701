#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(PartialWarpBlock, WarnsOfRecordedTinyBlocksAndOnlyNotesFiveHundredThreads) {
  EXPECT_EQ(said(gallery("tiny-blocks/broken:large")), "warning[partial-warp-block]");
  EXPECT_EQ(said(gallery("bitwise-and/partial-warps:large")), "note[partial-warp-block]");
  EXPECT_EQ(said(gallery("tiny-blocks/fixed:large")), "");
}

TEST(PartialWarpBlock, CountsAllOfABlocksDimensions) {
  EXPECT_EQ(said(diagnose({.block = {8, 8, 4}})), "");
  EXPECT_EQ(said(diagnose({.duration = 400 * kMicrosecond, .block = {10, 25}})),
            "note[partial-warp-block]");
}

}  // namespace
}  // namespace bwprobe::test
