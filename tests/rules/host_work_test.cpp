#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis computing(Time time, bool waits, int steps = 20) {
  Program program;
  for (int i = 0; i < steps; ++i) {
    program.launch({});
    if (waits) program.sync();
    program.spend(time, HostState::kRunning, 30);
  }
  program.launch({});
  program.sync();
  return program.diagnose();
}

TEST(HostWork, IsFoundInRecordedProgramsWithItsGain) {
  expect_twins("host/tide_weights", "host-work", 0.1);
  expect_twins("host/progress_log", "host-work", 0.1);
  EXPECT_THAT(evidence(recorded("host/progress_log.bad")),
              HasSubstr("The wait at progress_log.cu:16"));
}

TEST(HostWork, IsOnTheSampledLineAndGainsTheIdleTime) {
  const Diagnosis diagnosis = computing(360 * kMicrosecond, true);
  ASSERT_EQ(said(diagnosis), "warning[host-work]");
  EXPECT_EQ(line_of(diagnosis), 30);
  EXPECT_NEAR(gain(diagnosis), 1.95, 0.05);
}

TEST(HostWork, AdvisesOverlappingOnlyIfTheGpusWorkCanHideIt) {
  EXPECT_THAT(computing(300 * kMicrosecond, true).findings.at(0).fix, HasSubstr("not to wait"));
  EXPECT_THAT(computing(3 * kMillisecond, true).findings.at(0).fix, Not(HasSubstr("not to wait")));
}

TEST(HostWork, IsSilentIfItIsHiddenOrHappensOnce) {
  EXPECT_EQ(said(computing(300 * kMicrosecond, false)), "");
  EXPECT_EQ(said(computing(100 * kMillisecond, true, 1)), "");
}

TEST(HostWork, NamesTheLineThatMakesWhatIsUploaded) {
  const Diagnosis diagnosis = recorded("missed/distance_bias.bad");
  EXPECT_EQ(said(diagnosis), "warning[host-work] warning[pageable-transfer]");
  EXPECT_EQ(line_of(diagnosis), 10);
  EXPECT_THAT(diagnosis.findings[0].fix, HasSubstr("device=\"cuda\""));
  EXPECT_THAT(diagnosis.findings.at(1).fix, HasSubstr("pin_memory=True"));
}

TEST(HostWork, CountsItsFewSlowestRoundsToo) {
  const Diagnosis diagnosis = recorded("jobs/claim_triage.bad");
  EXPECT_EQ(said(diagnosis), "warning[host-work]");
  EXPECT_GT(gain(diagnosis), 3.5);
}

TEST(HostWork, IsANoteBesideFarMoreThatTracingAdded) {
  EXPECT_EQ(said(recorded("jobs/portrait_age.good")), "note[host-work]");
}

TEST(HostWork, CountsTheFirstAndLastRoundsOfAShortLoop) {
  EXPECT_NEAR(gain(recorded("jobs/statue_radiance.bad")) / 10.3, 1, 0.15);
}

}  // namespace
}  // namespace bwprobe::test
