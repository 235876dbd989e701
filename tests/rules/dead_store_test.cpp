#include "tests/support/expect.h"
#include "tests/support/made_up_step.h"

namespace bwprobe::test {
namespace {

const Pass kClear{"memset", {}, {buffer(1)}};

TEST(DeadStore, IsFoundInRecordedProgramsWithItsGain) {
  expect_step_lesson("cleared-output", "dead-store", 0.1);
  const Diagnosis diagnosis = recorded("real/clip_batch.bad");
  EXPECT_EQ(said(diagnosis), "warning[dead-store]");
  EXPECT_THAT(quoted_line(diagnosis), HasSubstr("cp.zeros"));
}

TEST(DeadStore, IsAFillThatIsOverwrittenUnread) {
  const Diagnosis diagnosis = diagnose_step({kClear, {"scale", {buffer(0)}, {buffer(1)}}});
  EXPECT_EQ(said(diagnosis), "warning[dead-store]");
  EXPECT_EQ(line_of(diagnosis), 41);
  EXPECT_NEAR(gain(diagnosis), 1.5, 0.03);
}

TEST(DeadStore, IsNoFillWhoseZerosAreNeeded) {
  Extent every_other = buffer(1);
  every_other.bytes /= 2;
  for (const Pass& pass : std::vector<Pass>{{"accumulate", {buffer(0), buffer(1)}, {buffer(1)}},
                                            {"pad", {buffer(0)}, {part_of(buffer(1), 200 * kMiB)}},
                                            {"interleave", {buffer(0)}, {every_other}},
                                            {.name = "gemm", .pointers = {buffer(1).address}}}) {
    EXPECT_EQ(said(diagnose_step({kClear, pass})), "") << pass.name;
  }
}

TEST(DeadStore, IsNoFillThatUnseenWorkMayReadOrThatIsTimedApart) {
  Pass scale{"scale", {buffer(0)}, {buffer(1)}};
  EXPECT_EQ(
      said(diagnose_step({kClear, {.name = "by_texture", .pointers = {buffer(0).address}}, scale})),
      "");
  scale.follows_clock_read = true;
  EXPECT_EQ(said(diagnose_step({kClear, scale})), "");
}

TEST(DeadStore, IsNoResultThatABenchmarkNeverReads) {
  EXPECT_EQ(
      said(diagnose_step({{"one", {buffer(0)}, {buffer(1)}}, {"other", {buffer(2)}, {buffer(1)}}})),
      "");
}

}  // namespace
}  // namespace bwprobe::test
