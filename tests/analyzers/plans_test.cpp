#include "tests/support/plans.h"

#include "analyzers/replay/sampling_plan.h"
#include "tests/support/expect.h"
#include "tests/support/recorded.h"

namespace bwprobe::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

Capture before_any_replay(const Program& program) {
  Capture capture = program.capture();
  capture.address_samples.clear();
  capture.counter_samples.clear();
  return capture;
}

Program long_loop_and_then_a_kernel() {
  Program program;
  program.launch({.name = "loop", .duration = kMillisecond}, 1000);
  program.copy(TransferKind::kUpload, kMiB, false, 1);
  program.launch({.name = "loop", .duration = kMillisecond}, 1000);
  program.launch({.name = "last", .duration = 20 * kMillisecond}, 25);
  program.sync();
  return program;
}

TEST(ABriefReplay, LeavesOutTheMiddleOfALoopButNoUploadAndNothingThatItSamples) {
  const Capture capture = before_any_replay(long_loop_and_then_a_kernel());
  const ReplayPlan plan = plan_for(capture, View::kAddresses);
  ASSERT_EQ(plan.sampled.size(), 2);
  EXPECT_NEAR(static_cast<double>(plan.left_out_calls.size()), 1800, 50);
  for (const Pick& pick : plan.sampled)
    EXPECT_FALSE(std::ranges::binary_search(plan.left_out_calls, pick.call));
  for (const Call& call : capture.processes[0].calls) {
    EXPECT_TRUE(call.kind == CallKind::kLaunch ||
                !std::ranges::binary_search(plan.left_out_calls, call.correlation));
  }
  EXPECT_THAT(plan_for(capture, View::kAddresses, Thoroughness::kWhole).left_out_calls, IsEmpty());
}

TEST(ABriefReplay, LeavesOutNothingOfAShortProgram) {
  Program program;
  program.launch({.name = "loop", .duration = kMillisecond}, 200);
  program.launch({.name = "last", .duration = 10 * kMillisecond}, 5);
  program.sync();
  EXPECT_THAT(plan_for(before_any_replay(program), View::kAddresses).left_out_calls, IsEmpty());
}

TEST(APlan, PicksALaunchThatWasSaved) {
  Program program;
  program.launch({}, 10);
  program.sync();
  Capture capture = before_any_replay(program);
  std::vector<Call>& calls = capture.processes[0].calls;
  const std::uint32_t saved = calls.at(calls.size() - 3).correlation;
  for (Call& call : calls) call.is_unsaved = call.correlation != saved;
  EXPECT_EQ(plan_for(capture, View::kAddresses).sampled.at(0).call, saved);

  for (Call& call : calls) call.is_unsaved = true;
  EXPECT_THAT(plans_for(capture, View::kAddresses), IsEmpty());
  EXPECT_THAT(Analysis(capture).diagnose().why_unchecked, HasSubstr("were not saved (kernel)"));
}

TEST(APlan, SaysWhichLaunchesALibraryMade) {
  for (const bool is_of_cublas : {false, true}) {
    const Capture capture =
        recorded_capture(is_of_cublas ? "frameworks/cublas.bad" : "cases/signal_energy.bad");
    EXPECT_EQ(std::ranges::any_of(plan_for(capture, View::kAddresses).sampled,
                                  &Pick::is_launched_by_library),
              is_of_cublas);
  }
}

TEST(APlan, IsTheSameAfterAQuickSearchForTimers) {
  const Capture capture = recorded_capture("frameworks/torch-compile.bad");
  for (const View view : {View::kAddresses, View::kCounters})
    EXPECT_EQ(sampling_plan(Analysis(capture, TimerSearch::kQuick), view),
              sampling_plan(Analysis(capture), view));
}

TEST(APlan, LeavesOutAKernelThatFailedInAnEarlierReplay) {
  Capture capture = before_any_replay(long_loop_and_then_a_kernel());
  EXPECT_FALSE(has_gone_astray(Analysis(capture)));
  capture.unreplayed_kernels = {{"loop", UnreplayedKernel::Reason::kHung}};
  EXPECT_TRUE(has_gone_astray(Analysis(capture)));
  EXPECT_THAT(plan_for(capture, View::kCounters).left_out_kernels, ElementsAre("loop"));
}

TEST(APlan, IsMadeForEachProcessThatDoesOtherWork) {
  const auto repeating = [](const char* first, const char* second) {
    Program program;
    for (int step = 0; step < 6; ++step) {
      program.launch({.name = first});
      program.launch({.name = second});
    }
    program.sync();
    return before_any_replay(program);
  };
  Capture capture = repeating("a", "b");
  for (const Capture& other : {repeating("a", "b"), repeating("c", "d")}) {
    const std::uint32_t pid = capture.processes.back().pid + 1;
    capture.processes.emplace_back(other.processes[0]).pid = pid;
  }
  const std::vector<ReplayPlan> plans = plans_for(capture, View::kAddresses);
  ASSERT_EQ(plans.size(), 2);
  EXPECT_EQ(plans[1].pid, capture.processes[2].pid);
  for (const ReplayPlan& plan : plans) {
    // Two launches of each kernel, which show whether it comes back to the same bytes.
    EXPECT_EQ(plan.sampled.size(), 4);
    EXPECT_EQ(plan.followed.size(), 1);
  }
}

TEST(Addresses, CountOnlyIfTheirLaunchTookItsTimeInTheReplay) {
  Program program;
  program.benchmark({.duration = 2 * kMillisecond, .accesses = {load(4, 64), store(4, 4)}});
  Capture capture = program.capture();
  capture.counter_samples.clear();
  capture.recording.views = {View::kTimeline, View::kAddresses};
  EXPECT_EQ(plan_for(capture, View::kCounters).timed.size(), capture.address_samples.size());

  capture.address_samples.at(0).replayed_time = 2050 * kMicrosecond;
  EXPECT_EQ(alarms(Analysis(capture).diagnose()), "warning[uncoalesced-strided]");
  EXPECT_EQ(Analysis(capture).diagnose().why_unchecked, "");

  capture.address_samples.at(0).replayed_time = 200 * kMicrosecond;
  EXPECT_TRUE(has_gone_astray(Analysis(capture)));
  EXPECT_EQ(alarms(Analysis(capture).diagnose()), "");
  EXPECT_THAT(Analysis(capture).diagnose().why_unchecked, HasSubstr("did other work"));
}

TEST(WhatWasNotChecked, FailsAGateUnlessTheUserAskedForThatOrTheKernelOnlyWaits) {
  Program program;
  program.benchmark({});
  Capture capture = before_any_replay(program);
  capture.losses = {{View::kAddresses, "the disk is full"}};
  const auto why = [&] { return Analysis(capture).diagnose().why_unchecked; };
  EXPECT_THAT(why(), HasSubstr("the disk is full"));
  capture.unreplayed_kernels = {{"kernel", UnreplayedKernel::Reason::kFaulted}};
  EXPECT_THAT(why(), HasSubstr("faulted in the replay (kernel)"));
  capture.unreplayed_kernels[0].reason = UnreplayedKernel::Reason::kWaits;
  EXPECT_THAT(why(), HasSubstr("never replayed (kernel)"));
  capture.processes[0].shapes.at(0).grid = {1};
  EXPECT_EQ(why(), "");
  capture.processes[0].shapes.at(0).grid = Kernel().grid;
  capture.unreplayed_kernels.clear();
  capture.recording.views = {View::kTimeline};
  EXPECT_EQ(why(), "");
  capture.losses.push_back(Loss::of_work("recording stopped early", ""));
  EXPECT_EQ(why(), "recording stopped early");
}

TEST(AModelsReplay, WatchesLikeLayersOnceAndTimesNothingThatItsShapesFix) {
  const Capture capture = recorded_capture("models/unet_fp32.bad");
  EXPECT_THAT(plan_for(capture, View::kCounters).timed, IsEmpty());
  const ReplayPlan plan = plan_for(capture, View::kAddresses);
  std::set<LaunchKey> shapes;
  for (const Pick& pick : plan.sampled)
    shapes.insert({pick.launch.name, pick.launch.grid, pick.launch.block});
  EXPECT_LE(plan.sampled.size(), shapes.size() + 2);
  // Three blocks attend, two of them over as many pixels.
  std::set<std::uint32_t> softmaxes;
  for (const Pick& pick : plan.followed.at(0).launches) {
    if (pick.launch.name.find("softmax_warp_forward") != std::string::npos)
      softmaxes.insert(pick.pattern);
  }
  EXPECT_EQ(softmaxes.size(), 2);
}

TEST(ALongLaunch, IsWatchedAfterItsCountersIfItsAccessesMayMatter) {
  const auto watched = [](const Capture& capture, Round round) {
    return sampling_plan(Analysis(capture), View::kAddresses, {}, round).size();
  };
  Program program;
  program.launch({.name = "brief", .duration = 5 * kMillisecond});
  program.launch({.name = "long", .duration = 50 * kMillisecond});
  program.sync();
  Capture capture = before_any_replay(program);
  capture.recording.views = {View::kTimeline, View::kAddresses, View::kCounters};
  EXPECT_EQ(plan_for(capture, View::kAddresses).sampled.at(0).launch.name, "brief");
  EXPECT_EQ(plan_for(capture, View::kCounters).sampled.size(), 2);
  EXPECT_EQ(watched(capture, Round::kFirst), 1);
  EXPECT_EQ(watched(capture, Round::kAfterCounters), 1);

  capture.recording.views.pop_back();
  EXPECT_EQ(watched(capture, Round::kFirst), 2);
  EXPECT_EQ(watched(capture, Round::kAfterCounters), 0);
  EXPECT_EQ(watched(recorded_capture("patterns/well_levels.good"), Round::kAfterCounters), 0);
}

TEST(ALongLaunch, IsTimedAfterItsAddressesIfItHasNoCounters) {
  Program program;
  program.launch({.duration = 50 * kMillisecond});
  program.sync();
  Capture capture = program.capture();
  capture.counter_samples.clear();
  const Selection all;
  const auto plans = [&] {
    return plan_replays(Analysis(capture), {&all, 1}, View::kCounters, Thoroughness::kBrief,
                        Round::kAfterCounters);
  };
  EXPECT_EQ(plans().at(0).timed.size(), 1);
  EXPECT_THAT(plans().at(0).sampled, IsEmpty());
  capture.address_samples.at(0).replayed_time = 50 * kMillisecond;
  EXPECT_THAT(plans(), IsEmpty());
}

TEST(ALongLaunch, HasALineForAllOfItsTimeWithoutItsAddresses) {
  const Diagnosis diagnosis = recorded("patterns/well_levels.good");
  for (const AccountRow& row : diagnosis.kernels.at(0).account.rows)
    EXPECT_TRUE(row.location && row.location->has_line()) << names_of(row.mechanism).id;
}

TEST(ALongLaunch, IsUncheckedIfItsAccessesWereTooManyToWatch) {
  Capture capture = recorded_capture("missed/survey_answers.bad");
  capture.address_samples.clear();
  constexpr int kTimesLonger = 10'000;
  const Time start = capture.processes.at(0).kernels.at(0).start;
  for (KernelRun& run : capture.processes[0].kernels) {
    run.start = start + (run.start - start) * kTimesLonger;
    run.duration *= kTimesLonger;
  }
  for (CounterSample& sample : capture.counter_samples) {
    for (auto& [metric, value] : sample.values) {
      if (metric == Metric::kWarpInstructions || metric == Metric::kDurationNs)
        value *= kTimesLonger;
    }
  }
  EXPECT_THAT(Analysis(capture).diagnose().why_unchecked, HasSubstr("very many accesses"));
  EXPECT_EQ(recorded("patterns/well_levels.good").why_unchecked, "") << "it only computes";
}

}  // namespace
}  // namespace bwprobe::test
