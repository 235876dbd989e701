#include "probe/counters/part_order.h"

#include <gmock/gmock.h>

#include "probe/launcher/like_launches.h"

namespace bwprobe::probe {
namespace {

using ::testing::ElementsAre;

TEST(PartOrder, KeepsTheProfilersPartWhileOthersWantItAndLaunchesAreLeft) {
  const ProfilerState on_first{.part = 0, .wanted_by_others = 0b1111};
  EXPECT_EQ(part_to_count(0b1111, 9, {.part = 2}), 2);
  EXPECT_EQ(part_to_count(0b1110, 9, on_first), std::nullopt);
  EXPECT_EQ(part_to_count(0b1110, 3, on_first), 1);
  EXPECT_EQ(part_to_count(0b1110, 9, {.wanted_by_others = 0b1110}), 1);
  EXPECT_EQ(part_to_count(0b1110, 9, {0, kTimeToChangeParts, 0b1111}), 1);
}

TEST(LikeLaunches, AreThoseOfTheKindThatTakeAsLong) {
  Capture capture;
  Process& process = capture.processes.emplace_back();
  process.shapes = {{"matmul"}, {"other"}};
  process.kernels = {{0, 90'000}, {0, 50'000}, {0, 50'000, 1}, {0, 90'000}, {0, 52'000}};
  EXPECT_THAT(find_like_launches({{"matmul", {}, {}, 1}, {"gone"}}, capture),
              ElementsAre(ElementsAre(1, 3), ElementsAre()));
}

}  // namespace
}  // namespace bwprobe::probe
