#include "analyzers/analysis.h"
#include "tests/support/expect.h"

// Captures that are edited to hold what a bwprobe built with another Toolkit would have seen.

namespace bwprobe::test {
namespace {

struct Versions {
  std::uint32_t toolkit;
  std::uint32_t driver = 13000;
};

Diagnosis seen_with(Versions versions, Capture capture, std::optional<CallKind> unseen = {}) {
  capture.recording.toolkit_version = versions.toolkit;
  for (Process& process : capture.processes) {
    process.devices.at(0).driver_version = versions.driver;
    std::erase_if(process.calls, [&](const Call& call) { return call.kind == unseen; });
  }
  return Analysis(capture).diagnose();
}

std::string unchecked(const Diagnosis& diagnosis) {
  std::string text;
  for (const Gap& gap : diagnosis.gaps) text += gap.what + '\n';
  return text;
}

TEST(OlderToolkit, DoesNotFaultATimerWhoseWaitItCannotSee) {
  for (const std::string name : {"cases/token_scale.bad", "programs/cold_and_warm",
                                 "programs/cold_first_launch", "programs/loads_optimized_away"}) {
    const Diagnosis diagnosis = seen_with({12090}, recorded_capture(name), CallKind::kContextSync);
    EXPECT_EQ(alarms(diagnosis), alarms(recorded(name))) << name;
    EXPECT_THAT(unchecked(diagnosis), HasSubstr("cudaDeviceSynchronize")) << name;
  }
}

TEST(OlderToolkit, TakesSuchATimerForTheTrueTimeBesideTheCostOfLaunching) {
  Program program;
  program.launch({});
  program.sync();
  const double start = program.clock(10);
  program.launch({}, 10);
  const double launched = program.clock(20);
  program.sync();
  const double finished = program.clock(30);
  program.print(fmt::format("cpu time: {:.4f} ms", launched - start));
  program.print(fmt::format("gpu time: {:.4f} ms", finished - start));
  EXPECT_EQ(said(seen_with({12090}, program.capture(), CallKind::kContextSync)),
            said(program.diagnose()));
  EXPECT_EQ(alarms(program.diagnose()), "");

  const std::string unprinted = "programs/relative_timestamps";
  EXPECT_EQ(said(seen_with({12090}, recorded_capture(unprinted), CallKind::kContextSync)),
            said(recorded(unprinted)));
}

TEST(OlderToolkit, IsNoExcuseWhereEveryWaitIsSeen) {
  const Capture capture = recorded_capture("cases/token_scale.bad");
  for (const Versions versions : {Versions{13000, 13020}, Versions{12060, 12090}, Versions{0}}) {
    const Diagnosis diagnosis = seen_with(versions, capture, CallKind::kContextSync);
    EXPECT_THAT(alarms(diagnosis), HasSubstr("warning[timer-before-sync]")) << versions.toolkit;
    EXPECT_EQ(unchecked(diagnosis), "") << versions.toolkit;
  }
}

TEST(OlderToolkit, StillFaultsATimerThatIsTooShort) {
  const Diagnosis diagnosis =
      seen_with({12060}, recorded_capture("cases/depth_fuse.bad"), CallKind::kContextSync);
  EXPECT_EQ(alarms(diagnosis), "error[timer-before-sync]");
  EXPECT_EQ(unchecked(diagnosis), "");
}

TEST(OlderToolkit, SaysThatEventTimersMayBeMissing) {
  const Capture capture = recorded_capture("cases/relu_op.bad");
  EXPECT_THAT(unchecked(seen_with({12060}, capture, CallKind::kEventElapsed)),
              HasSubstr("event timers"));
  EXPECT_EQ(unchecked(seen_with({12080}, capture, CallKind::kEventElapsed)), "");
  EXPECT_EQ(unchecked(seen_with({12060, 12070}, capture, CallKind::kEventElapsed)), "");
}

TEST(OlderToolkit, GoesUnmentionedIfItSawWhatTheTimersDid) {
  for (const std::string name : {"cases/relu_op.bad", "cases/token_scale.bad"}) {
    const Diagnosis diagnosis = seen_with({12060}, recorded_capture(name));
    EXPECT_EQ(said(diagnosis), said(recorded(name))) << name;
    EXPECT_EQ(unchecked(diagnosis), "") << name;
  }
}

}  // namespace
}  // namespace bwprobe::test
