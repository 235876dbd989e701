#include "analyzers/replay/buffers.h"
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

// The capture and the snapshot were recorded. The checks are made up, and the first was timed.
Comparison replayed(const std::vector<Check>& checks, const ReplayOutcome& outcome = {}) {
  const Snapshot saved = saved_scale();
  std::vector<Trial> trials;
  trials.reserve(checks.size());
  for (const Check& check : checks) {
    trials.push_back(
        {.candidate = {.code = "code", .code_label = "<edit>.cu", .shape = {{4096}, {256}}},
         .label = fmt::format("<b>{}", trials.size()),
         .check = check});
  }
  trials[0].timed_as = 0;
  return compare_replay(recorded_capture("replay/scale"), saved, job_for("scale.snapshot", saved),
                        outcome, trials);
}

Check exact() { return {.data = {Data::kSaved, Data::kSimilar}}; }

Check off_by(double error, NumberType type = NumberType::kF32, Data data = Data::kSaved) {
  return {.differences = {{.data = data,
                           .type = type,
                           .size = 100,
                           .count = 1,
                           .largest_relative = error,
                           .largest_against_size = error}}};
}

std::vector<std::string> tolerances_for(const Check& check) {
  std::vector<std::string> all;
  for (const Tolerance& one : passing_tolerances(check, {})) all.push_back(describe(one));
  return all;
}

TEST(ReplayedEdit, GetsItsGainAndItsFixedFindingInEveryFormat) {
  const Comparison comparison = replayed({exact()});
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
  const std::vector<SavedBuffer> buffers = buffers_of(saved_scale().launch);
  const auto out = std::ranges::find(buffers, "2", &SavedBuffer::id);
  Check check = off_by(1);
  check.differences[0].buffer = static_cast<std::uint32_t>(out - buffers.begin());
  check.differences[0].first = {out->origin + 8, 0x40e00000, 0x40400000};
  check.differences[0].worst = {out->origin + 16, 0, 0x40400000};
  const Comparison comparison = replayed({check});
  EXPECT_FALSE(comparison.replay->has_same_output());
  EXPECT_THAT(comparison.headline, HasSubstr("The output differs in 1 value."));
  EXPECT_THAT(comparison.replay->details,
              ElementsAre(HasSubstr("byte 8 of parameter 2: 7, not 3. The worst is at byte 16"),
                          HasSubstr("The largest error"), HasSubstr("Each ran")));
}

TEST(ReplayedEdit, IsNotTheSameIfNoCheckCouldHaveFailed) {
  for (const ReplayOutcome& outcome :
       {ReplayOutcome{.changes_nothing = true}, ReplayOutcome{.uniform_buffers = {0}},
        ReplayOutcome{.original = off_by(1)}}) {
    const Comparison comparison = replayed({exact()}, outcome);
    EXPECT_THAT(reports::json_report(comparison),
                AllOf(HasSubstr(R"("same_output": false)"), HasSubstr(R"("verdict": "unproved")"),
                      Not(HasSubstr("Same output"))));
  }
}

TEST(ReplayedEdit, WithTheRightValuesAndAWrongAccessDiffers) {
  for (const Check& check : {Check{.stray = {4}}, Check{.unwritten = {4}}, Check{.outside = {4}},
                             Check{.outside_shared = {4}}, Check{.race = Race::kInWarp}})
    EXPECT_EQ(sameness_of(check, {}), Sameness::kDiffers);
  for (const Check& check :
       {Check{.unread = {4}}, Check{.overread = {4}}, Check{.race = Race::kNotChecked}})
    EXPECT_EQ(sameness_of(check, {}), Sameness::kSame);
}

TEST(ReplayedEdits, AreRankedInEveryFormatWithTheRightOnesFirst) {
  const Comparison comparison =
      replayed({exact(), {ReplayFailure::kEditFailed, "it faulted"}, off_by(1e-7)});
  EXPECT_EQ(
      comparison.headline,
      "1 of 3 candidates has the same output. The best is <b>0: 28x faster (197 us -> 6.91 us).");
  EXPECT_THAT(comparison.replay->trials,
              ElementsAre(Field(&Trial::label, "<b>0"), Field(&Trial::label, "<b>2"),
                          Field(&Trial::label, "<b>1")));
  for (const std::string& report :
       {reports::terminal_report(comparison, false), reports::json_report(comparison),
        reports::markdown_report(comparison), reports::html_comparison(comparison, "")})
    EXPECT_THAT(report, AllOf(HasSubstr("it faulted"), HasSubstr("f32=2e-07")));
  EXPECT_THAT(reports::html_comparison(comparison, ""), Not(HasSubstr("<b>0")));
}

TEST(ATolerance, IsOfferedForFloatsAloneAndCoversValuesNearZero) {
  EXPECT_THAT(tolerances_for(off_by(1e-7)), ElementsAre("f32=2e-07"));
  EXPECT_THAT(tolerances_for(off_by(3e-3, NumberType::kF16, Data::kSigned)),
              ElementsAre("f16=6e-03"));
  Check near_zero = off_by(2.6e-3);
  near_zero.differences[0].largest_relative = 1.9;
  EXPECT_THAT(tolerances_for(near_zero), ElementsAre("f32=6e-03,6e-01"));
  Check with_stray = off_by(1e-7);
  with_stray.stray.bytes = 4;
  for (const Check& check :
       {off_by(0.5), off_by(1e-7, NumberType::kI32), off_by(1e-7, NumberType::kBits), with_stray})
    EXPECT_THAT(tolerances_for(check), IsEmpty());
}

TEST(Numbers, AreReadAndWrittenInEachType) {
  using enum NumberType;
  EXPECT_EQ(value_of(kF16, 0xc100), -2.5);
  EXPECT_EQ(value_of(kF16, 1), 0x1p-24);
  EXPECT_EQ(value_of(kF16, 0x7c00), INFINITY);
  EXPECT_EQ(value_of(kBf16, 0x4020), 2.5);
  EXPECT_EQ(value_of(kI8, 0xfe), -2);
  EXPECT_EQ(value_of(kU16, 0xfffe), 65534);
  for (const NumberType type : {kF16, kBf16, kF32, kF64})
    EXPECT_EQ(value_of(type, bits_of(type, -2.5)), -2.5);
  EXPECT_EQ(value_of(kF16, bits_of(kF16, 1e9)), 65504);
}

std::string bytes_of_pointers(std::initializer_list<std::uint64_t> pointers) {
  return {reinterpret_cast<const char*>(pointers.begin()), 8 * pointers.size()};
}

TEST(Buffers, ArePartedAtEachPointerAndTypedByTheSignature) {
  // kernel(float const*, __half*, Pair, float), with the first two in one allocation.
  const SavedLaunch launch{
      .kernel = "_Z6kernelPKfP6__half4Pairf",
      .parameters = {bytes_of_pointers({0x10100}), bytes_of_pointers({0x18000}),
                     bytes_of_pointers({7, 0x40000}), std::string("\0\0\x80\x3f", 4)},
      .regions = {{0x10000, 0x1000}, {0x18000, 0x1000}, {0x40000, 0x100}, {0x50000, 0x100}},
      .allocations = {{0x10000, 0x10000}, {0x40000, 0x100}, {0x50000, 0x100}}};
  const std::vector<SavedBuffer> buffers = buffers_of(launch);
  std::vector<std::string> found;
  found.reserve(buffers.size());
  for (const SavedBuffer& one : buffers)
    found.push_back(fmt::format("{} {} {:x}", one.id, name_of(one.type), one.extent.size));
  EXPECT_THAT(found, ElementsAre("1 f32 8000", "2 f16 1000", "3+8 bits 100", "0x50000 bits 100"));
  EXPECT_EQ(describe_address(0x100fc, buffers), "byte -4 of parameter 1");
  EXPECT_EQ(describe_address(0x40104, buffers), "byte 260 of parameter 3+8");
  EXPECT_THAT(other_scalars_of(launch),
              ElementsAre(AllOf(Field(&Scalar::index, 3), Field(&Scalar::real, 0.75))));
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
  const auto subjects = launches_of_findings(Analysis(capture), {}, may_need_no_edit);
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
  EXPECT_THAT(shapes_for("pairs/weight_decay.bad"),
              Contains(Field(&LaunchShape::block, Dim3{1024})));
  EXPECT_THAT(shapes_for("pairs/weight_decay.good"), IsEmpty());
  EXPECT_THAT(shapes_for("cases/matrix_flip.bad"), IsEmpty());
}

Trial shape_with(std::uint32_t blocks, const Check& check, double speedup) {
  return {.candidate = {.shape = {{blocks}}},
          .check = check,
          .summary = describe_output(check, {}),
          .gain = Gain{speedup, 1}};
}

TEST(Verify, TakesTheFastestShapeThatIsShownToBeRight) {
  Check skips_a_term = off_by(1e-7);
  skips_a_term.unread.bytes = 4;
  const std::vector<Trial> useless = {
      shape_with(3, off_by(1), 100), shape_with(4, {ReplayFailure::kEditFailed}, 100),
      shape_with(5, {}, 1.01), shape_with(6, {.unwritten = {4}}, 50),
      shape_with(7, skips_a_term, 50)};
  for (const Trial& trial : useless)
    EXPECT_EQ(judge_trials({}, {}, {trial}).result, Result::kNeedsEdit);
  std::vector<Trial> trials = useless;
  trials.push_back(shape_with(8, {}, 2));
  EXPECT_EQ(judge_trials({}, {}, trials).shape.grid.x, 8);
  trials.push_back(shape_with(9, off_by(1e-7), 3));
  EXPECT_THAT(judge_trials({}, {}, trials).text,
              HasSubstr("<<<9, 1>>> the output is the same but for rounding"));
  EXPECT_EQ(judge_trials({}, {.changes_nothing = true}, trials).result, Result::kNotTried);
  EXPECT_EQ(judge_trials({}, {.original = off_by(1)}, trials).result, Result::kNotTried);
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
