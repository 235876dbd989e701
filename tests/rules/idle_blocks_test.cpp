#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(IdleBlocks, IsFoundInARecordedProgramWithItsGain) {
  expect_lesson("idle-blocks", "idle-blocks", 0.15);
}

TEST(IdleBlocks, AreNotThoseOfASearchThatFindsNothing) {
  const auto with = [](const Access& access, std::uint64_t writing_blocks) {
    return said(
        diagnose({.duration = 90 * kMicrosecond,
                  .accesses = {access},
                  .footprint = {true, 8 * kMiB, kMiB, 9 * kMiB, 0, 0, 0, 0, writing_blocks}}));
  };
  EXPECT_EQ(with(load(4, 0), 1000), "warning[idle-blocks]");
  EXPECT_THAT(with(load(4, 0), 131072), Not(HasSubstr("idle-blocks")));
  EXPECT_THAT(with(load(4, 4), 1000), Not(HasSubstr("idle-blocks")));
}

}  // namespace
}  // namespace bwprobe::test
