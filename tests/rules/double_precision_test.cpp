#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(DoublePrecision, IsFoundInARecordedProgramWithItsGain) {
  expect_lesson("double-literals", "double-precision", 0.2);
}

TEST(DoublePrecision, LeavesDoubleDataAndCheapDoublesAlone) {
  const auto with = [](double busy, std::vector<CodeSite> code) {
    return diagnose({.duration = kMillisecond,
                     .counters = {{Metric::kFp64Percent, busy}},
                     .code = std::move(code)});
  };
  const std::vector<CodeSite> round_trip = {{CodeKind::kFloatToDouble, 1},
                                            {CodeKind::kDoubleToFloat, 1}};
  EXPECT_EQ(said(with(80, round_trip)), "warning[double-precision]");
  EXPECT_EQ(said(with(5, round_trip)), "");
  const Diagnosis on_doubles = with(80, {{CodeKind::kSpecialFunction, 100}});
  EXPECT_EQ(said(on_doubles), "");
  EXPECT_EQ(on_doubles.kernels.at(0).verdict_text, "bound by FP64 arithmetic");
}

TEST(DoublePrecision, DoesNotClaimTheTimeOfFloats) {
  EXPECT_EQ(
      alarms(diagnose({.duration = kMillisecond,
                       .counters = {{Metric::kFp64Percent, 32}, {Metric::kFmaPercent, 90}},
                       .code = {{CodeKind::kFloatToDouble, 1}, {CodeKind::kDoubleToFloat, 1}}})),
      "");
}

}  // namespace
}  // namespace bwprobe::test
