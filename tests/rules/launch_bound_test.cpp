#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis launching(int launches, Time duration, std::uint64_t shift) {
  Program program;
  program.launch({.duration = duration, .grid = {8}, .shift_each_launch = shift}, launches);
  return program.diagnose();
}

TEST(LaunchBound, IsTheOnlyFindingForARecordedLaunchPerRow) {
  EXPECT_EQ(said(recorded("cases/token_scale.bad")), "warning[launch-bound]");
  EXPECT_EQ(said(recorded("cases/token_scale.good")), "");
  EXPECT_EQ(said(recorded("programs/empty_kernel_overhead")), "");
}

TEST(LaunchBound, MergesIndependentLaunchesAndGraphsDependentOnes) {
  EXPECT_THAT(launching(1000, kMicrosecond, 32768).findings.at(0).fix, HasSubstr("one launch"));
  EXPECT_THAT(launching(1000, kMicrosecond, 0).findings.at(0).fix, HasSubstr("CUDA graph"));
}

TEST(LaunchBound, PromisesAGraphOnlyTheGapsBetweenKernelsThatTakeTurns) {
  constexpr Time kEach = 3 * kMicrosecond;
  Program program;
  for (int i = 0; i < 500; ++i) {
    for (const char* name : {"lower", "upper"}) {
      program.launch({.name = name, .duration = kEach, .grid = {8}, .shift_each_launch = 32768});
      program.compute(5 * kMicrosecond);
    }
  }
  const Diagnosis diagnosis = program.diagnose();
  ASSERT_EQ(said(diagnosis), "warning[launch-bound]");
  EXPECT_THAT(diagnosis.findings[0].fix, HasSubstr("CUDA graph"));
  EXPECT_NEAR(diagnosis.findings[0].gain.value().after, 1000.0 * kEach, 50.0 * kEach);
}

TEST(LaunchBound, LeavesAloneARecordedKernelThatFillsMostOfItsTurn) {
  EXPECT_EQ(said(recorded("real/short_steps.good")), "");
}

TEST(LaunchBound, DoesNotHideTheFaultOfALongerKernelBesideTheShortOnes) {
  Program program;
  program.launch({.name = "brief", .duration = kMicrosecond, .grid = {8}}, 2000);
  program.launch({.name = "columns",
                  .duration = 11 * kMicrosecond,
                  .grid = {1024},
                  .accesses = {load(4, 4), store(4, 4096)}},
                 200);
  EXPECT_EQ(alarms(program.diagnose()), "warning[launch-bound] warning[uncoalesced-strided]");
}

TEST(LaunchBound, NeedsManyLaunchesThatAreShort) {
  EXPECT_EQ(said(launching(20, kMicrosecond, 0)), "");
  EXPECT_THAT(said(launching(1000, 20 * kMicrosecond, 0)), Not(HasSubstr("launch-bound")));
}

TEST(LaunchBound, IsOnlyANoteWhereNoGraphCouldHoldTheStep) {
  EXPECT_EQ(said(recorded("advice/table_with_adam.after")), "note[launch-bound]");
}

TEST(LaunchBound, CountsAFrameworksOwnPythonAndAsksForAGraphOfAllOfATrainingStep) {
  const Diagnosis diagnosis = recorded("jobs/greenhouse_control.bad");
  EXPECT_EQ(said(diagnosis), "warning[launch-bound]");
  EXPECT_THAT(diagnosis.findings.at(0).fix, HasSubstr("torch.cuda.graph"));
  EXPECT_NEAR(gain(diagnosis) / 11.4, 1, 0.3);
}

TEST(LaunchBound, AsksNoJitForALoopThatIsInsideOne) {
  const Diagnosis diagnosis = recorded("jobs/river_gauges_jax.bad");
  EXPECT_EQ(said(diagnosis), "warning[launch-bound]");
  EXPECT_THAT(diagnosis.findings.at(0).fix, HasSubstr("unroll"));
  EXPECT_THAT(diagnosis.findings.at(0).fix, Not(HasSubstr("put this line under")));
}

TEST(LaunchBound, AsksNoGraphOfALoopWhoseRoundsDiffer) {
  const Diagnosis diagnosis = recorded("jobs/land_cover_pretraining.bad");
  EXPECT_EQ(said(diagnosis), "warning[launch-bound] warning[channels-first]");
  EXPECT_THAT(diagnosis.findings.at(0).fix, HasSubstr("stack them and run its body once"));
  EXPECT_NEAR(gain(diagnosis) / 3.95, 1, 0.15);
  EXPECT_EQ(diagnosis.numbers.size(), 1);
}

}  // namespace
}  // namespace bwprobe::test
