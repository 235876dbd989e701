#include "probe/timeline/refusal_watch.h"

#include <gtest/gtest.h>

namespace bwprobe::test {
namespace {

using probe::RefusalWatch;

class Refusals : public ::testing::Test {
 protected:
  bool is_watched_after(std::uint64_t launches) {
    for (; launches > 0; --launches) watch_.note_launch();
    return is_watched_;
  }

  bool is_watched_ = false;
  RefusalWatch watch_{[this](bool enabled) { is_watched_ = enabled; }};
};

TEST_F(Refusals, AreLeftToTheDriverAfterManyLaunchesThroughANewRuntime) {
  watch_.note_new_runtime();
  EXPECT_TRUE(is_watched_after(RefusalWatch::kLaunchesWatched - 1));
  EXPECT_FALSE(is_watched_after(1));
}

TEST_F(Refusals, StayWatchedInARuntimeThatIsNotKnown) {
  EXPECT_TRUE(is_watched_after(2 * RefusalWatch::kLaunchesWatched));
}

TEST_F(Refusals, StayWatchedBesideAnOldRuntime) {
  watch_.expect_refusals();
  watch_.note_new_runtime();
  EXPECT_TRUE(is_watched_after(2 * RefusalWatch::kLaunchesWatched));
}

TEST_F(Refusals, AreWatchedAgainForGoodOnceAKernelFailsToLoad) {
  watch_.note_new_runtime();
  ASSERT_FALSE(is_watched_after(RefusalWatch::kLaunchesWatched));
  watch_.expect_refusals();
  EXPECT_TRUE(is_watched_after(0));
  watch_.note_new_runtime();
  EXPECT_TRUE(is_watched_after(2 * RefusalWatch::kLaunchesWatched));
}

TEST(WatchOfRefusals, NeverEndsWhereThreadsLaunchAtOnce) {
  for (const int threads : {1, 2}) {
    bool is_on = false;
    probe::RefusalWatch watch([&](bool is_watching) { is_on = is_watching; });
    watch.note_new_runtime();
    for (std::uint64_t i = 0; i < probe::RefusalWatch::kLaunchesWatched; ++i) {
      for (int thread = 0; thread < threads; ++thread) watch.note_start_of_launch();
      for (int thread = 0; thread < threads; ++thread) watch.note_launch();
    }
    EXPECT_EQ(is_on, threads > 1);
  }
}

}  // namespace
}  // namespace bwprobe::test
