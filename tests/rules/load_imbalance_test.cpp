#include "tests/support/advised.h"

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

TEST(LoadImbalance, IsAWarningOnlyIfTheLongLoopsCanBeCut) {
  const auto with = [](Carried carried) {
    return alarms(with_loops_of("stalls/account_totals.bad", carried));
  };
  EXPECT_EQ(with(Carried::kTotal), "warning[load-imbalance]");
  EXPECT_THAT(with(Carried::kSequence), Not(HasSubstr("load-imbalance")));
  EXPECT_THAT(with(Carried::kRecurrence), Not(HasSubstr("load-imbalance")));
}

}  // namespace
}  // namespace bwprobe::test
