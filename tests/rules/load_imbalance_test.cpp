#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(LoadImbalance, IsFoundInARecordedProgramWithItsGain) {
  expect_lesson("uneven-work", "load-imbalance", 0.15);
}

TEST(LoadImbalance, IsNotWhatASmallGridHas) {
  const auto with = [](std::uint32_t blocks, double active) {
    return said(diagnose({.duration = 2 * kMillisecond,
                          .grid = {blocks},
                          .counters = {{Metric::kSmActivePercent, active}}}));
  };
  EXPECT_EQ(with(131072, 20), "warning[load-imbalance]");
  EXPECT_EQ(with(131072, 95), "");
  EXPECT_THAT(with(105, 53), Not(HasSubstr("load-imbalance")));
  EXPECT_EQ(with(20, 19), "warning[small-grid]");
}

}  // namespace
}  // namespace bwprobe::test
