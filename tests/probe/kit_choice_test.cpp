#include "probe/guest/kit_choice.h"

#include <gmock/gmock.h>

namespace bwprobe::test {
namespace {

std::string chosen_for(const guest::CudaOfProgram& program,
                       const char* older_cupti = "cupti.12") try {
  return guest::choose_kit({{13000, "new", "cupti.13"}, {12090, "old", older_cupti}}, program)
      .library;
} catch (const probe::Failure& failure) {
  return failure.what();
}

TEST(KitChoice, FollowsTheCuptiThatTheProgramHasLoaded) {
  EXPECT_EQ(chosen_for({.driver = 13000, .cupti_major = 12}), "old");
  EXPECT_EQ(chosen_for({.driver = 13000, .cupti_major = 12}, ""), "old");
  EXPECT_EQ(chosen_for({.driver = 13000, .cupti_major = 13, .runtime_major = 12}), "new");
  EXPECT_THAT(chosen_for({.driver = 13000, .cupti_major = 11}),
              ::testing::HasSubstr("loaded CUPTI 11"));
}

TEST(KitChoice, FollowsItsRuntimeOtherwise) {
  EXPECT_EQ(chosen_for({.driver = 13000}), "new");
  EXPECT_EQ(chosen_for({.driver = 13000, .runtime_major = 12}), "old");
  EXPECT_EQ(chosen_for({.driver = 13000, .runtime_major = 12}, ""), "new");
}

TEST(KitChoice, NeverTakesACuptiThatIsTooNewForTheDriver) {
  EXPECT_EQ(chosen_for({.driver = 12040}), "old");
  EXPECT_EQ(chosen_for({.driver = 12080}, ""),
            "the driver is for CUDA 12.8, and recording needs one for 13.0");
  EXPECT_EQ(chosen_for({.driver = 12020}),
            "the driver is for CUDA 12.2, and recording needs one for 12.4");
}

}  // namespace
}  // namespace bwprobe::test
