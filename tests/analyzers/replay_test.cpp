#include "analyzers/replay/compare_replay.h"
#include "analyzers/replay/output_check.h"
#include "analyzers/replay/verify.h"
#include "capture/error.h"
#include "capture/snapshot_file.h"
#include "probe/edits/entry.h"
#include "reports/html.h"
#include "reports/report.h"
#include "reports/text.h"
#include "tests/support/expect.h"
#include "tests/support/recorded.h"

namespace bwprobe::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using Result = Verification::Result;

Snapshot saved_scale() {
  return SnapshotReader(source_path("tests/snapshots/scale.snapshot")).snapshot();
}

// The capture and the snapshot were recorded. The outcome is made up.
Comparison replayed(const ReplayOutcome& outcome) {
  const Snapshot saved = saved_scale();
  ReplayJob job = job_for("scale.snapshot", saved);
  job.code = job.code_label = "<edit>.cu";
  job.shape.grid.x = 4096;
  return compare_replay(recorded_capture("replay/scale"), saved, job, outcome);
}

TEST(ReplayedEdit, GetsItsGainAndItsFixedFindingInEveryFormat) {
  const Comparison comparison = replayed({});
  EXPECT_EQ(comparison.headline, "Same output. The edit is 28x faster (197 us -> 6.91 us).");
  EXPECT_THAT(reports::terminal_report(comparison, false),
              AllOf(HasSubstr("with L2 warm"), HasSubstr("fixed warning[small-grid]"),
                    Not(HasSubstr("Not checked")), Not(HasSubstr("replayer"))));
  EXPECT_THAT(reports::json_report(comparison),
              AllOf(HasSubstr(R"("same_output": true)"), HasSubstr(R"("speedup": 28.)")));
  for (const std::string& report :
       {reports::markdown_report(comparison), reports::sarif_report(comparison),
        reports::html_comparison(comparison, "")}) {
    EXPECT_THAT(report, AllOf(HasSubstr("Same output"), HasSubstr("Each ran 30 times")));
  }
  EXPECT_THAT(reports::html_comparison(comparison, ""), Not(HasSubstr("<edit>")));
}

TEST(ReplayedEdit, ThatDiffersIsToldWhereAndGetsNoPromiseForTheProgram) {
  std::uint64_t out = 0;
  std::memcpy(&out, saved_scale().launch.parameters.at(1).data(), sizeof out);
  const Comparison comparison = replayed({.edited = {.count = 2,
                                                     .first = {out + 8, 0x40e00000, 0x40400000},
                                                     .worst = {out + 16, 0, 0x40400000},
                                                     .largest_error = 1}});
  EXPECT_FALSE(comparison.replay->has_same_output);
  EXPECT_THAT(comparison.headline, HasSubstr("The output differs in 2 values."));
  EXPECT_THAT(comparison.replay->details,
              ElementsAre(HasSubstr("byte 8 of parameter 2: 7 (0x40e00000), not 3"),
                          HasSubstr("The worst is at byte 16"), HasSubstr("Each ran")));
}

TEST(ReplayedEdit, IsOfferedAToleranceOnlyForRounding) {
  const auto said = [](double error) {
    return explain_output({.edited = {.count = 1, .largest_error = error}}, {}, {});
  };
  EXPECT_THAT(said(1e-7), Contains(HasSubstr("--tolerance f32=2e-07")));
  EXPECT_THAT(said(1.0 / 200), Not(Contains(HasSubstr("--tolerance"))));
}

TEST(Tolerance, ReadsEachTypeAndAcceptsNoIntegerOrNan) {
  using enum NumberType;
  EXPECT_EQ(value_of(kF16, 0xc100), -2.5);
  EXPECT_EQ(value_of(kF16, 1), 0x1p-24);
  EXPECT_EQ(value_of(kF16, 0x7c00), INFINITY);
  EXPECT_EQ(value_of(kBf16, 0x4020), 2.5);
  EXPECT_EQ(value_of(kF64, 0x4004000000000000), 2.5);
  EXPECT_TRUE(is_within(kF32, 1e-3, 0, 1000, 1001));
  EXPECT_FALSE(is_within(kF32, 1e-3, 0, 1000, 1002));
  EXPECT_TRUE(is_within(kF32, 0, 1e-3, 1e-4, -1e-4));
  EXPECT_FALSE(is_within(kF32, 0.5, 1, value_of(kF32, 5), value_of(kF32, 6)));
  EXPECT_FALSE(is_within(kF32, 0.5, 1, value_of(kF32, 0xffffffff), value_of(kF32, 0xfffffffe)));
}

TEST(Entry, IsTheKernelOfTheSameNameOrTheOneThatIsAskedFor) {
  const std::vector<std::string> kernels = {"_Z4flipILi32EEvPf", "_Z4flipILi33EEvPf",
                                            "_Z5scaleP6float4"};
  EXPECT_EQ(choose_entry(kernels, kernels[1], "", "f"), kernels[1]);
  EXPECT_EQ(choose_entry(kernels, "_Z5scalePf", "", "f"), kernels[2]);
  EXPECT_EQ(choose_entry(kernels, kernels[0], "flip<33>", "f"), kernels[1]);
  EXPECT_EQ(choose_entry({"only"}, kernels[0], "", "f"), "only");
  EXPECT_THROW(choose_entry(kernels, kernels[2], "flip", "f"), InputError);
  EXPECT_THROW(choose_entry({"only"}, kernels[0], "misspelt", "f"), InputError);
}

TEST(LaunchToSave, IsWarmAndIsRefusedIfItCannotRunAlone) {
  const auto saved = [](const std::string& name, const std::string& kernel) {
    const Capture capture = recorded_capture(name);
    const Analysis analysis(capture);
    const Selection selection{
        "", [&](const std::string& one) { return one.find(kernel) != std::string::npos; }};
    const Scope scope = analysis.scope_of(selection);
    return launch_to_save(analysis, scope, *scope.kernels.at(0));
  };
  const LaunchToSave plain = saved("cases/signal_energy.bad", "energy");
  EXPECT_EQ(plain.obstacle, "");
  EXPECT_EQ(plain.key.ordinal, 1);
  EXPECT_EQ(plain.program.launches_in_step, 1);
  EXPECT_EQ(saved("steps/replayed_update.bad", "add").obstacle, "");
  EXPECT_THAT(saved("frameworks/spinning-on-a-flag.bad", "consume").obstacle,
              HasSubstr("wait for another"));
}

std::vector<LaunchShape> shapes_for(const std::string& name, std::uint32_t dynamic_bytes = 0) {
  const Capture capture = recorded_capture(name);
  const std::vector<LaunchToVerify> subjects = launches_to_verify(Analysis(capture), {});
  if (subjects.empty()) return {};
  const KernelShape& shape = subjects[0].shape;
  return shapes_to_try(subjects[0], {.device = capture.processes[0].devices[0],
                                     .shape = {shape.grid, shape.block, dynamic_bytes}});
}

TEST(Verify, TriesShapesOnlyForFindingsAboutTheLaunch) {
  EXPECT_THAT(shapes_for("pairs/weight_decay.bad"),
              Contains(Field(&LaunchShape::grid, Field(&Dim3::x, ::testing::Ge(1056)))));
  EXPECT_THAT(shapes_for("pairs/hourly_billing.bad"),
              Contains(Field(&LaunchShape::block, Dim3{256})));
  EXPECT_THAT(shapes_for("pairs/weight_decay.good"), IsEmpty());
  EXPECT_THAT(shapes_for("cases/matrix_flip.bad"), IsEmpty());
}

TEST(Verify, TakesTheFastestShapeWithTheSameOutput) {
  const Trial wrong{{{3}}, {.edited = {.count = 1}}, {100, 1}};
  const Trial faults{{{4}}, {ReplayOutcome::Failure::kEditFailed}};
  const Trial no_faster{{{5}}, {}, {100, 99}};
  const Verification found = judge_trials({}, {wrong, {{{6}}, {}, {100, 50}}, no_faster});
  EXPECT_EQ(found.result, Result::kMeasured);
  EXPECT_EQ(found.shape.grid.x, 6);
  for (const Trial& trial : {wrong, faults, no_faster})
    EXPECT_EQ(judge_trials({}, {trial}).result, Result::kNeedsEdit);
  EXPECT_EQ(judge_trials({}, {{{}, {.original = {.varies = true}}}}).result, Result::kNotTried);
}

TEST(FindingInAKernel, EndsWithTheCommandsThatCheckAnEdit) {
  const auto commands = [](const std::string& name) {
    const Diagnosis diagnosis = recorded(name);
    return reports::check_commands(diagnosis.findings.at(0), diagnosis.recording);
  };
  EXPECT_THAT(
      commands("cases/signal_energy.bad"),
      ElementsAre(
          "bwprobe snapshot --kernel '^energyA$' -o energyA.snapshot -- ./signal_energy bad",
          "bwprobe replay energyA.snapshot --with signal_energy.cu"));
  for (const char* other :
       {"cases/depth_fuse.bad", "real/host_table.bad", "frameworks/pytorch-eager.bad"})
    EXPECT_THAT(commands(other), IsEmpty()) << other;
}

}  // namespace
}  // namespace bwprobe::test
