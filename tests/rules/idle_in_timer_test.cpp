#include "analyzers/analysis.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis timing(Time on_host, int launches) {
  Program program;
  program.launch({});
  program.sync();
  program.record_event(1);
  for (int i = 0; i < launches; ++i) {
    program.compute(on_host);
    program.launch({});
  }
  program.record_event(2);
  program.print(fmt::format("{:.6f} ms", program.elapsed_ms(1, 2)));
  return program.diagnose();
}

TEST(IdleInTimer, GivesARecordedKernelTheFiguresOfItsTwin) {
  const Diagnosis broken = recorded("missed/gate_bench.bad");
  EXPECT_EQ(broken.findings.at(0).id, "idle-in-timer");
  EXPECT_THAT(evidence(broken), HasSubstr("gate_bench.cu:46"));
  const CheckedNumber& bandwidth = broken.numbers.at(0);
  EXPECT_FALSE(bandwidth.is_correct);
  EXPECT_GT(bandwidth.idle_share, 0.7);
  const Diagnosis fixed = recorded("missed/gate_bench.good");
  EXPECT_EQ(said(fixed), "");
  EXPECT_NEAR(bandwidth.true_value.value() / fixed.numbers.at(0).printed_value, 1, 0.05);
}

TEST(IdleInTimer, NeedsAQuarterOfTheSpan) {
  const Diagnosis diagnosis = timing(301'237, 1);
  ASSERT_EQ(said(diagnosis), "warning[idle-in-timer]");
  EXPECT_NEAR(diagnosis.numbers.at(0).true_value.value(), 360'000, 1000);
  EXPECT_EQ(said(timing(50'237, 1)), "");
}

TEST(IdleInTimer, LeavesTheTimeOfALoopAloneButSaysWhoseItIs) {
  const Diagnosis diagnosis = timing(1'001'237, 10);
  EXPECT_EQ(said(diagnosis), "warning[host-work]");
  EXPECT_TRUE(diagnosis.numbers.at(0).is_correct);
  EXPECT_THAT(diagnosis.numbers[0].verdict, HasSubstr("mostly the host's"));
}

TEST(IdleInTimer, FindsABandwidthThatIsMostlyTheLatencyOfALaunch) {
  const Diagnosis broken = recorded("reported_host/xray_panel.bad");
  const Diagnosis fixed = recorded("reported_host/xray_panel.good");
  ASSERT_EQ(alarms(broken), "warning[idle-in-timer]");
  EXPECT_THAT(broken.findings[0].fix, HasSubstr("too short to time by itself"));
  EXPECT_EQ(said(fixed), "");
  const CheckedNumber& bandwidth = broken.numbers.at(1);
  const CheckedNumber& twin = fixed.numbers.at(1);
  EXPECT_FALSE(bandwidth.is_correct);
  EXPECT_NEAR(bandwidth.true_value.value() / (twin.printed_value * (1 + twin.tracing_share)), 1,
              0.1);
}

TEST(IdleInTimer, IsANoteIfTheLineSaysThatTheLatencyIsMeant) {
  for (const char* words : {"end-to-end latency", "round trip", "with launch overhead"}) {
    Capture relabelled = recorded_capture("reported_host/xray_panel.bad");
    for (OutputLine& line : relabelled.output)
      line.text = fmt::format("{} ({}, 1 panel)", line.text, words);
    const Diagnosis diagnosis = Analysis(relabelled).diagnose();
    EXPECT_EQ(alarms(diagnosis), "") << words;
    EXPECT_THAT(said(diagnosis), HasSubstr("note[idle-in-timer]")) << words;
  }
}

TEST(IdleInTimer, IsSilentOnLaunchLatencyAndOnAPrefetch) {
  EXPECT_EQ(said(recorded("host/single_timings.good")), "");
  EXPECT_EQ(said(recorded("patterns/stereo_volume.good")), "");
  // Each of its three timed launches starts 80 us late, after a pause of 100 ms.
  EXPECT_EQ(alarms(recorded("host/late_launches.good")), "");
}

}  // namespace
}  // namespace bwprobe::test
