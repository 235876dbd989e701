#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(IntegerDivision, IsFoundInARecordedProgramWithItsGain) {
  expect_lesson("index-division", "integer-division", 0.25);
}

Diagnosis dividing(double issue_percent, std::uint32_t other_special_functions) {
  return diagnose({.duration = kMillisecond,
                   .counters = {{Metric::kIssuePercent, issue_percent},
                                {Metric::kWarpInstructions, 4e8},
                                {Metric::kSpecialFunctionInstructions, 3e7}},
                   .code = {{CodeKind::kIntegerDivision, 2},
                            {CodeKind::kSpecialFunction, 6 + other_special_functions}}});
}

TEST(IntegerDivision, NeedsDivisionsToBeWhatKeepsTheKernelBusy) {
  EXPECT_EQ(said(dividing(85, 0)), "warning[integer-division]");
  EXPECT_EQ(said(dividing(20, 0)), "");
  EXPECT_EQ(said(dividing(85, 60)), "") << "most are exponentials";
}

}  // namespace
}  // namespace bwprobe::test
