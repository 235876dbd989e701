#include <gmock/gmock.h>

#include "probe/cuda/spans.h"
#include "probe/snapshot/before.h"

namespace bwprobe {
namespace {

using probe::kGranule;
using probe::kReservation;
using probe::Span;
using ::testing::ElementsAre;

TEST(MemoryBeforeALaunch, HasTheOldBytesThatItReadAndOppositesOfThoseThatItOnlyWrote) {
  std::string bytes = "abcdefgh";
  const std::uint8_t read = 0b0011;
  const std::uint8_t written = 0b0110;
  EXPECT_TRUE(probe::undo_launch(bytes, {&read, &written, "ABCDEFGH"}));
  EXPECT_EQ(bytes, std::string("aB") + static_cast<char>(~'c') + "defgh");
  const std::uint8_t others = 0b1001;
  EXPECT_FALSE(probe::undo_launch(bytes, {&others, &written, "ABCDEFGH"}));
}

TEST(MemoryOfAReplay, CoversTheRegionsWithRoomForStrayStoresAndKeepsTheHostsApart) {
  constexpr std::uint64_t kBase = 1000 * kReservation;
  const std::vector<Span> mapped =
      probe::spans_to_map({{kBase + 16, 16},
                           {kBase + kGranule, 1},
                           {kBase + 2 * kGranule, 1, RegionUse::kRead, true},
                           {kBase + 8 * kGranule, 1},
                           {2 * kBase, 4, RegionUse::kRead, false, "variable"}});
  EXPECT_THAT(mapped, ElementsAre(Span{kBase, kBase + 2 * kGranule},
                                  Span{kBase + 2 * kGranule, kBase + 4 * kGranule, true},
                                  Span{kBase + 7 * kGranule, kBase + 10 * kGranule}));
  EXPECT_THAT(probe::spans_to_reserve(mapped), ElementsAre(Span{kBase, kBase + kReservation}));
}

}  // namespace
}  // namespace bwprobe
