#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(UncoalescedStrided, FiresOnRecordedSwappedIndices) {
  const Diagnosis bad = gallery("swapped-indices/broken:large");
  ASSERT_EQ(said(bad), "warning[uncoalesced-strided]");
  EXPECT_THAT(bad.findings[0].fix, HasSubstr("swap the indices"));
  EXPECT_EQ(said(gallery("swapped-indices/fixed:large")), "");
}

TEST(UncoalescedStrided, AdvisesATileForATranspose) {
  const Access down{Operation::kStore, 4,
                    [](std::uint64_t t, std::uint64_t) { return t % 4096 * 32768 + t / 4096 * 4; },
                    1, 1};
  const Diagnosis diagnosis = diagnose({.duration = kMillisecond, .accesses = {load(4, 4), down}});
  ASSERT_EQ(said(diagnosis), "warning[uncoalesced-strided]");
  EXPECT_EQ(line_of(diagnosis), 2);
  EXPECT_THAT(diagnosis.findings[0].fix, HasSubstr("shared memory"));
}

TEST(UncoalescedStrided, IsNotMisledByTheRowsOfA2DBlockOrByALoneLane) {
  const Access rows{.width = 16, .offset = [](std::uint64_t t, std::uint64_t) {
                      return 16 * (t / 16 % 16 * 8192 + t % 16 + t / 256 * 16);
                    }};
  Access lone = store(4, 64);
  lone.lanes = 1;
  EXPECT_EQ(said(diagnose({.duration = kMillisecond, .block = {16, 16}, .accesses = {rows, lone}})),
            "");
}

TEST(UncoalescedStrided, DoesNotBlameAFewLoadsForALongKernel) {
  EXPECT_EQ(
      alarms(diagnose({.duration = 50 * kMillisecond, .grid = {4096}, .accesses = {load(4, 512)}})),
      "");
}

TEST(UncoalescedStrided, TellsSwappedIndicesInA2DBlockFromABlockThatIsTooNarrow) {
  EXPECT_THAT(recorded("pairs/terrain_slope.bad").findings.at(0).fix,
              HasSubstr("swap the indices"));
  const Access rows{.offset = [](std::uint64_t t, std::uint64_t) {
    return 4 * (t / 2 % 128 * 262144 + t % 2 + t / 256 * 2);
  }};
  EXPECT_THAT(diagnose({.duration = kMillisecond, .block = {2, 128}, .accesses = {rows}})
                  .findings.at(0)
                  .fix,
              HasSubstr("32 threads wide"));
}

}  // namespace
}  // namespace bwprobe::test
