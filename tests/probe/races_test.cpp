#include "probe/checks/races.h"

#include <gmock/gmock.h>

namespace bwprobe::replay {
namespace {

using enum Hazard;
using enum SharedAccess::Kind;

Hazard worst_of(const std::vector<SharedAccess>& accesses, bool reads_may_spin = false) {
  ByteHistory history{};
  Hazard worst = kNone;
  for (const SharedAccess& access : accesses)
    worst = std::max(worst, history.add(access, reads_may_spin));
  return worst;
}

TEST(ARace, IsFoundInEitherOrderUnlessABarrierLiesBetween) {
  const SharedAccess write{kWrite, 0};
  EXPECT_EQ(worst_of({write, {kRead, 40}}), kBetweenWarps);
  EXPECT_EQ(worst_of({{kRead, 40}, write}), kBetweenWarps);
  EXPECT_EQ(worst_of({{kRead, 0}, {kRead, 40}, {kRead, 0}, write}), kBetweenWarps);
  EXPECT_EQ(worst_of({write, {kRead, 40, 1}, {kRead, 0, 1}, {kWrite, 70, 2}}), kNone);
  EXPECT_EQ(worst_of({write, {kRead, 0}, write}), kNone);
}

TEST(ARace, InAWarpNeedsOnlyThatWarpToSync) {
  EXPECT_EQ(worst_of({{kWrite, 0}, {kRead, 1}}), kInWarp);
  EXPECT_EQ(worst_of({{kRead, 0}, {kRead, 1}, {kWrite, 0}}), kInWarp);
  EXPECT_EQ(worst_of({{kWrite, 0}, {kRead, 1, 0, 1}, {kRead, 2, 0, 1}, {kWrite, 3, 0, 2}}), kNone);
  EXPECT_EQ(worst_of({{kWrite, 0}, {kRead, 40, 0, 1}}), kBetweenWarps);
  EXPECT_EQ(worst_of({{kWrite, 0}, {kRead, 1, 0, kMostWarpSyncs}, {kWrite, 2}}), kNone);
}

TEST(ARace, IsNoneAmongAtomicsOrStoresOfOneValue) {
  EXPECT_EQ(worst_of({{kAtomic, 0}, {kAtomic, 40}, {kAtomic, 1}}), kNone);
  EXPECT_EQ(worst_of({{kWrite, 0}, {kAtomic, 40}}), kBetweenWarps);
  EXPECT_EQ(worst_of({{kAtomic, 0}, {kAtomic, 40}, {kRead, 40}}), kBetweenWarps);
  EXPECT_EQ(worst_of({{kRead, 0}, {kAtomic, 40}, {kRead, 70}}, true), kNone);
  EXPECT_EQ(worst_of({{kWrite, 0, 0, 0, 7}, {kWrite, 40, 0, 0, 7}, {kRead, 40}}), kNone);
  EXPECT_EQ(worst_of({{kWrite, 0, 0, 0, 7}, {kWrite, 40, 0, 0, 8}}), kBetweenWarps);
}

}  // namespace
}  // namespace bwprobe::replay
