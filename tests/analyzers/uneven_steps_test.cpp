#include "analyzers/step/alignment.h"
#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

using Likes = std::vector<std::optional<std::size_t>>;

TEST(Alignment, PassesOverWorkThatOnlyOneStepHas) {
  EXPECT_EQ(align(Roles{1, 2, 3}, Roles{1, 9, 2, 3}), (Likes{0, 2, 3}));
  EXPECT_EQ(align(Roles{1, 9, 2, 3}, Roles{1, 2, 3}), (Likes{0, std::nullopt, 1, 2}));
  EXPECT_EQ(align(Roles{1, 8, 3}, Roles{1, 9, 3}), (Likes{0, std::nullopt, 2}));
  EXPECT_EQ(align(Roles{1, 2}, Roles{}), Likes(2));
}

TEST(Alignment, KeepsWhatFollowsALoopOfAnotherLength) {
  EXPECT_EQ(align(Roles{1, 2, 1, 2, 3}, Roles{1, 2, 1, 2, 1, 2, 3}), (Likes{0, 1, 2, 3, 6}));
  EXPECT_EQ(align(Roles{1, 2, 1, 2, 3}, Roles{1, 2, 3}).back(), 2);
}

TEST(UnevenSteps, AreFoundThoughEachHasOtherBranches) {
  const Diagnosis diagnosis = before("items_with_branches");
  ASSERT_TRUE(diagnosis.step);
  EXPECT_NEAR(diagnosis.findings.at(0).step_gain.value().before / 4.78e6, 1, 0.5);
  EXPECT_NEAR(measured(diagnosis, "items"), 128, 3);
}

TEST(UnevenSteps, AreNotTheTuningBeforeAJobsOwn) {
  const Diagnosis diagnosis = before("arrays_kept_on_the_gpu");
  EXPECT_NEAR(diagnosis.findings.at(0).step_gain.value().before / 15.5e6, 1, 0.1);
}

}  // namespace
}  // namespace bwprobe::test
