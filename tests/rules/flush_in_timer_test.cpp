#include "tests/support/expect.h"
#include "tests/support/made_up_step.h"

namespace bwprobe::test {
namespace {

const Pass kScale{"scale", {buffer(0)}, {buffer(1)}};

TEST(FlushInTimer, IsFoundInRecordedProgramsWithTheTrueFigure) {
  expect_step_lesson("timed-flush", "flush-in-timer", 0.1);
  expect_twins("real/blend_bench", "flush-in-timer", 0.1);
}

TEST(FlushInTimer, CorrectsThePrintedTime) {
  const Diagnosis diagnosis = diagnose_step({{"memset", {}, {buffer(2)}}, kScale});
  EXPECT_EQ(said(diagnosis), "warning[flush-in-timer]");
  EXPECT_FALSE(diagnosis.numbers.at(0).is_correct);
  EXPECT_NEAR(diagnosis.numbers[0].true_value.value(), 181'000, 3000);
}

TEST(FlushInTimer, IsNoFillThatIsReadOrIsSmallerThanL2) {
  EXPECT_EQ(said(diagnose_step({{"memset", {}, {buffer(0)}}, kScale})), "");
  EXPECT_EQ(said(diagnose_step({{"memset", {}, {part_of(buffer(2), 30 * kMiB)}}, kScale})), "");
}

TEST(FlushInTimer, IsUnsureOfTheProgramsOwnKernelAndOfTextures) {
  EXPECT_EQ(said(diagnose_step({{"render", {}, {buffer(2)}}, kScale})), "note[flush-in-timer]");
  EXPECT_EQ(said(diagnose_step({{"memset", {}, {buffer(2)}},
                                kScale,
                                {.name = "sample", .pointers = {buffer(1).address}}})),
            "");
}

TEST(FlushInTimer, LeavesARecordedCarefulBenchmarkAlone) {
  EXPECT_EQ(alarms(recorded("real/flush_bench.good")), "");
}

}  // namespace
}  // namespace bwprobe::test
