#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(DivergentConstant, IsFoundInARecordedProgramWithItsGain) {
  expect_lesson("constant-table", "divergent-constant", 0.15);
}

TEST(DivergentConstant, NeedsAnIndexAndABusyConstantCache) {
  const auto with = [](double busy, std::vector<CodeSite> code) {
    return said(diagnose({.duration = kMillisecond,
                          .counters = {{Metric::kConstantPercent, busy}},
                          .code = std::move(code)}));
  };
  EXPECT_EQ(with(95, {{CodeKind::kIndexedConstant, 1}}), "warning[divergent-constant]");
  EXPECT_EQ(with(10, {{CodeKind::kIndexedConstant, 1}}), "");
  EXPECT_EQ(with(95, {}), "");
}

// Its twin, with the table in shared memory, takes as long.
TEST(DivergentConstant, IsSilentWhereAllLanesShareTheIndex) {
  EXPECT_EQ(said(recorded("patterns/stamp_match.bad")), "");
}

}  // namespace
}  // namespace bwprobe::test
