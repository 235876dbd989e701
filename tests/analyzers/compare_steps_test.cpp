#include "analyzers/compare/compare.h"
#include "reports/report.h"
#include "tests/support/expect.h"
#include "tests/support/made_up_step.h"
#include "text/units.h"

namespace bwprobe::test {
namespace {

using ::testing::StartsWith;

Comparison compared(const Diagnosis& before, const Diagnosis& after) {
  return compare({"before", before}, {"after", after});
}

double printed_time(const Diagnosis& diagnosis) {
  return diagnosis.numbers.at(diagnosis.numbers.size() - 1).true_value.value();
}

// Such as "real/host_table": the programs that were recorded both broken and fixed.
std::vector<std::string> recorded_twins(std::initializer_list<std::string> folders) {
  std::vector<std::string> twins;
  for (const std::string& capture : recorded_names(folders)) {
    const std::filesystem::path name = capture;
    const std::string program = name.parent_path() / name.stem();
    if (name.extension() == ".good" && exists(recorded_path(program + ".bad")))
      twins.push_back(program);
  }
  return twins;
}

struct Loop {
  int steps = 20;
  Time second_kernel = 400 * kMicrosecond;
  Time jitter = 0;  // Added to that, in every other step.
  Time on_host = 0;
  Time setting_up = kMillisecond;
};

Diagnosis running(const Loop& loop) {
  Program program;
  program.launch({.name = "fill", .duration = 10 * kMicrosecond});
  program.sync();
  program.compute(loop.setting_up);
  for (int i = 0; i < loop.steps; ++i) {
    program.launch({.name = "first"});
    program.launch({.name = "second", .duration = loop.second_kernel + i % 2 * loop.jitter});
    if (loop.on_host == 0) continue;
    program.sync();
    program.compute(loop.on_host);
  }
  program.sync();
  return program.diagnose();
}

TEST(ComparedSteps, LeadWithTheGainThatTheProgramTimedAndItsModule) {
  const Diagnosis eager = recorded("steps/small_model.bad");
  const Diagnosis fused = recorded("steps/small_model.good");
  const Comparison better = compared(eager, fused);
  const StepChange& step = better.step.value();
  EXPECT_NEAR(step.before.time / step.after.time / (printed_time(eager) / printed_time(fused)), 1,
              0.05);
  const std::string factor = format_factor(step.before.time / step.after.time);
  EXPECT_THAT(better.headline, StartsWith("The step is " + factor + " faster"));
  EXPECT_THAT(better.headline, HasSubstr("Fixed: kernels that could be one in Norm."));
  EXPECT_EQ(step.parts.at(0).name, "Norm");
  EXPECT_LT(step.after.bytes.value(), step.before.bytes.value() / 2);

  const Comparison worse = compared(fused, eager);
  EXPECT_THAT(worse.headline, StartsWith("The step is " + factor + " slower"));
  EXPECT_THAT(worse.headline, HasSubstr("New: kernels that could be one in Norm."));
  EXPECT_THAT(compared(eager, eager).headline, StartsWith("No change: the step's time"));
}

TEST(ComparedSteps, NameEveryFaultThatWasFixed) {
  const Comparison comparison = compared(diagnose_step({{"fill", {}, {buffer(1)}},
                                                        {"first", {buffer(0)}, {buffer(1)}},
                                                        {"second", {buffer(1)}, {buffer(2)}}}),
                                         diagnose_step({{"both", {buffer(0)}, {buffer(2)}}}));
  EXPECT_THAT(comparison.headline, StartsWith("The step is 2.5x faster"));
  EXPECT_THAT(comparison.headline, HasSubstr("kernels that could be one"));
  EXPECT_THAT(comparison.headline, HasSubstr("bytes written and never read"));
  EXPECT_THAT(reports::terminal_report(comparison, false),
              ::testing::ContainsRegex("bytes +1.34 GB +537 MB"));
}

TEST(ComparedSteps, LeaveGapsOutsideTheStepOutOfTheHeadline) {
  EXPECT_THAT(compared(running({}), running({.setting_up = 2 * kSecond})).headline,
              StartsWith("No change"));
  const Comparison both = compared(running({.second_kernel = 600 * kMicrosecond}),
                                   running({.setting_up = 2 * kSecond}));
  EXPECT_THAT(both.headline, StartsWith("The step is 1.26x faster"));
  EXPECT_THAT(both.headline, Not(HasSubstr("gaps")));
}

TEST(ComparedSteps, NameTheGapsInsideIt) {
  EXPECT_THAT(compared(running({}), running({.on_host = kMillisecond})).headline,
              ::testing::ContainsRegex("^The step is 2.3x slower .*: the GPU waits 1.* ms more"));
}

TEST(ComparedSteps, AreJudgedByTheirOwnSpread) {
  const auto trend = [](Time jitter) {
    return compared(running({.jitter = jitter}),
                    running({.second_kernel = 440 * kMicrosecond, .jitter = jitter}))
        .step.value()
        .trend;
  };
  EXPECT_EQ(trend(0), Trend::kSlower);
  EXPECT_EQ(trend(30 * kMicrosecond), Trend::kWithinNoise);
}

TEST(ComparedSteps, AreTheSameHoweverOftenTheyRun) {
  const StepChange step = compared(running({}), running({.steps = 200})).step.value();
  EXPECT_FALSE(step.is_of_whole_loop);
  EXPECT_EQ(step.trend, Trend::kWithinNoise);
}

TEST(ComparedSteps, AreNoSlowerForDoingTheWorkOfMany) {
  const auto in_launches = [](int count) {
    Program program;
    program.launch({.duration = 36 * kMillisecond / count + 20 * kMicrosecond}, count);
    program.sync();
    return program.diagnose();
  };
  const Comparison comparison = compared(in_launches(1000), in_launches(10));
  EXPECT_TRUE(comparison.step.value().is_of_whole_loop);
  EXPECT_THAT(comparison.headline, StartsWith("The loop is 1.5x faster"));
}

TEST(ComparedSteps, SeeFixesThatLeaveEveryKernelAsItWas) {
  for (const auto& [name, cause] :
       {std::pair("steps/staged_input", "leaving out memcpy (staged_input.cu:9) saves"),
        {"real/audio_limiter", "more of its work overlaps"},
        {"real/blend_bench", "more of its work is outside the timer"}}) {
    const Diagnosis broken = recorded(fmt::format("{}.bad", name));
    const Diagnosis fixed = recorded(fmt::format("{}.good", name));
    const std::string& title = broken.findings.at(0).title;
    EXPECT_THAT(compared(broken, fixed).headline,
                ::testing::AllOf(HasSubstr(cause), HasSubstr("Fixed: " + title)));
    EXPECT_THAT(compared(fixed, broken).headline, HasSubstr("New: " + title));
  }
}

TEST(ComparedSteps, AreNotHiddenByWhatTheirGainCostsInSettingUp) {
  const Diagnosis broken = recorded("real/host_table.bad");
  Diagnosis fixed = recorded("real/host_table.good");
  EXPECT_THAT(
      compared(broken, fixed).headline,
      ::testing::AllOf(StartsWith("Fixed: input read from host memory"), Not(HasSubstr("New:"))));
  fixed.work.copied_bytes *= 2;
  EXPECT_THAT(compared(broken, fixed).headline,
              ::testing::ContainsRegex("^The step is 5.x faster.*New: more bytes copied"));
}

TEST(ComparedTwins, NeverTripTheGateOnTheirFix) {
  int twins = 0;
  for (const std::string& name : recorded_twins({"cases", "mistakes", "pairs", "real", "steps"})) {
    ++twins;
    for (const auto& [finding, status, _] :
         compared(recorded(name + ".bad"), recorded(name + ".good")).findings)
      EXPECT_FALSE(status == Status::kNew && trips_gate(finding, Severity::kWarning)) << name;
  }
  EXPECT_GE(twins, 50);
}

TEST(ComparedTwins, TripTheGateOnEveryFaultThatComesBack) {
  int faults = 0;
  for (const std::string& name : recorded_twins({"cases", "mistakes", "pairs", "real", "steps"})) {
    const Diagnosis broken = recorded(name + ".bad");
    const Diagnosis fixed = recorded(name + ".good");
    if (alarms(broken).empty() || !alarms(fixed).empty()) continue;
    ++faults;
    EXPECT_TRUE(std::ranges::any_of(compared(fixed, broken).findings, [](const FindingChange& c) {
      return c.status == Status::kNew && trips_gate(c.finding, Severity::kWarning);
    })) << name;
  }
  EXPECT_GE(faults, 50);
}

TEST(ComparedSteps, LeadWhenTheirOneCallIsAGraph) {
  EXPECT_THAT(compared(recorded("frameworks/graph-by-stream-capture.bad"),
                       recorded("frameworks/graph-by-stream-capture.good"))
                  .headline,
              StartsWith("The step is 2.1x faster"));
}

TEST(ComparedSteps, TakeWhatATimerAroundALongLoopSees) {
  struct Case {
    const char* name;
    double steps_in_timer;
    double tolerance;
  };
  // The first one's host slows down threefold in the run, and the next has several streams.
  for (const auto& [name, steps, tolerance] : {Case{"mistakes/warmed_steps.bad", 400, 0.25},
                                               {"real/audio_limiter.good", 32, 0.05},
                                               {"real/layer_monitor.bad", 12, 0.05}}) {
    const Diagnosis diagnosis = recorded(name);
    EXPECT_NEAR(steps * diagnosis.step.value().time / printed_time(diagnosis), 1, tolerance)
        << name;
  }
}

TEST(ComparedSteps, OnSeveralStreamsTakeTheTimeBetweenTheirEnds) {
  // The last of its threads prints 15.2 ms for the 123 kernels of all three.
  EXPECT_NEAR(123 * recorded("programs/threads_own_streams").step.value().time, 15.2e6, 0.75e6);
  // Its kernels end one after another, however much tracing held up each stream's first.
  const StepAccount threads = recorded("frameworks/host-threads.bad").step.value();
  EXPECT_NEAR(threads.time, 267e3, 10e3);
  EXPECT_LT(threads.longest, 1.1 * threads.time);
}

TEST(ComparedSteps, ThatMovedAreNeverHeadlinedByTheWholeRunsTime) {
  int moved = 0;
  for (const std::string& name : recorded_twins({"real"})) {
    const Diagnosis broken = recorded(name + ".bad");
    const Diagnosis fixed = recorded(name + ".good");
    for (const Comparison& comparison : {compared(broken, fixed), compared(fixed, broken)}) {
      if (!comparison.step || !has_moved(comparison.step->trend)) continue;
      ++moved;
      EXPECT_THAT(comparison.headline, Not(HasSubstr(" goes on "))) << name;
    }
  }
  EXPECT_GE(moved, 24);
}

TEST(ComparedSteps, LeaveOutWhatTheHostDoesBetweenTheirTimers) {
  for (const char* name : {"cases/vector_update.bad", "cases/vector_update.good"}) {
    const Diagnosis diagnosis = recorded(name);
    EXPECT_NEAR(diagnosis.step.value().time / printed_time(diagnosis), 1, 0.25) << name;
  }
}

TEST(ComparedSteps, NameWorkWithoutALineByItsOperationAndWhatGoesTheOtherWay) {
  EXPECT_THAT(
      compared(recorded("frameworks/pytorch-eager.bad"), recorded("frameworks/pytorch-eager.good"))
          .headline,
      ::testing::ContainsRegex("slower .*: adding .*norm.*, although mul .*takes 2.. us less"));
}

TEST(ComparedSteps, NameTheCauseEvenIfItIsIgnored) {
  EXPECT_THAT(compare({"a", recorded("cases/vector_update.good")},
                      {"b", recorded("cases/vector_update.bad")}, {}, {{"managed-memory-faults"}})
                  .headline,
              HasSubstr("managed memory faults in update, which is ignored"));
}

TEST(ComparedSteps, YieldToANewError) {
  EXPECT_THAT(
      compared(recorded("cases/depth_fuse.good"), recorded("cases/depth_fuse.bad")).headline,
      StartsWith("New error: timer stopped before sync"));
}

}  // namespace
}  // namespace bwprobe::test
