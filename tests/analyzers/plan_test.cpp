#include <nlohmann/json.hpp>

#include "analyzers/ops/arithmetic.h"
#include "analyzers/step/overlap.h"
#include "capture/normalize.h"
#include "reports/report.h"
#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

// Its table has the measured gains, except for small jobs whose fix takes away nearly all.
TEST(Advice, ComesFirstInItsOwnWordsAndNearItsRealGain) {
  for (const auto& row : table_rows("tests/advice/recorded.tsv")) {
    SCOPED_TRACE(row[0]);
    const Diagnosis diagnosis = before(row[0]);
    ASSERT_THAT(said(diagnosis), ::testing::StartsWith(row[1]));
    EXPECT_THAT(fix(diagnosis), HasSubstr(row[2]));
    if (row[3] == "-") continue;
    EXPECT_NEAR(gain(diagnosis) / std::stod(row[3]), 1, 0.35);
  }
}

TEST(ThePlan, HasTheExpertsLargestFixAmongItsFirstTwo) {
  for (const auto& [job, words, real_gain] :
       std::vector<std::tuple<std::string, std::string, double>>{
           {"llama_train", "rms_norm", 1.16},
           {"resnet_infer", "channels_last", 1.58},
           {"dlrm_step", "sparse=True", 2.24},
           {"unet_fp32", "autocast", 1.6},
           {"llama_decode", "cache_implementation", 0}}) {
    SCOPED_TRACE(job);
    std::vector<Finding> findings = recorded("models/" + job + ".bad").findings;
    findings.resize(2);
    const std::string& expected = words;
    const auto found = std::ranges::find_if(findings, [&](const Finding& finding) {
      return finding.fix.find(expected) != std::string::npos;
    });
    ASSERT_NE(found, findings.end());
    EXPECT_EQ(found->severity, Severity::kWarning);
    if (real_gain == 0) continue;
    EXPECT_NEAR(found->step_gain.value().factor() / real_gain, 1, 0.3);
  }
}

TEST(ThePlan, LeadsAReportOfTwoScreensThatLeavesTheKernelsToThoseWhoAsk) {
  for (const std::string& name : recorded_names({"models"})) {
    SCOPED_TRACE(name);
    const Diagnosis diagnosis = recorded(name);
    const std::string report = reports::terminal_report(diagnosis, false, 120);
    EXPECT_LE(std::ranges::count(report, '\n'), 80);
    EXPECT_LT(report.find("The plan"), report.find("warning["));
    EXPECT_THAT(report, Not(HasSubstr("of ceiling")));
    EXPECT_THAT(reports::terminal_report(diagnosis, false, 0, reports::Detail::kFull),
                HasSubstr("of ceiling"));
    EXPECT_TRUE(
        std::ranges::is_sorted(diagnosis.findings, std::greater(), [](const Finding& finding) {
          return std::pair(finding.severity, finding.step_gain ? finding.step_gain->factor() : 0);
        }));
  }
}

TEST(LibraryWork, IsNamedByItsShapesAndGetsNoShareOfACeiling) {
  const auto report =
      nlohmann::json::parse(reports::json_report(recorded("missed/logit_head.bad")));
  const auto& operation = report["step"]["operations"][0];
  EXPECT_EQ(operation["operation"], "matmul 64x2048 by 2048x151665, bfloat16");
  EXPECT_EQ(operation["bound_by"], "memory");
  EXPECT_NEAR(operation["gflop_per_s"], 2.0 * 64 * 2048 * 151665 / 707e3, 1000);
  EXPECT_EQ(report["kernels"][0]["shapes"], operation["operation"]);
  EXPECT_EQ(report["kernels"][0]["ceiling_gb_per_s"], nullptr);
  EXPECT_THAT(report["libraries"].dump(), HasSubstr(R"({"name":"PyTorch","version":"2.11.0"})"));
}

TEST(LibraryWork, InBackwardHasTheLineOfItsForward) {
  const Diagnosis unet = recorded("models/unet_fp32.bad");
  for (const StepRow& row : unet.step.value().rows) {
    if (row.module != "AttentionBlock" || !row.is_backward) continue;
    EXPECT_EQ(row.location.value().function, "forward");
    return;
  }
  FAIL() << "no row for the attention's backward";
}

TEST(Arithmetic, CountsAConvolutionByItsResults) {
  const auto setting = [](std::uint32_t argument, std::int64_t value) {
    return Operand{argument, Element::kSetting, {value, value}};
  };
  const TensorOp stem{.name = "aten::convolution",
                      .operands = {{0, Element::kFloat16, {8, 3, 224, 224}},
                                   {1, Element::kFloat16, {64, 3, 7, 7}},
                                   setting(3, 2),
                                   setting(4, 3),
                                   setting(5, 1)}};
  EXPECT_EQ(arithmetic_of(stem).value().operations, 2.0 * 8 * 64 * 112 * 112 * 3 * 7 * 7);
  EXPECT_FALSE(arithmetic_of({.name = "aten::mm", .operands = {{0, Element::kFloat16, {8}}}}));
}

TEST(AFasterGpu, HelpsOnlyUntilTheHostSetsThePace) {
  std::vector<Queueing> step = {{.on_host = 300, .on_gpu = 1000}};
  EXPECT_EQ(saving_of(step, {.saved = {{0, 500}}}), 500);
  EXPECT_EQ(saving_of(step, {.saved = {{0, 900}}}), 700);
  step[0].is_awaited = true;
  EXPECT_EQ(saving_of(step, {.saved = {{0, 900}}}), 900);
}

TEST(Operators, ThatMakeNoSenseAreMended) {
  Capture capture;
  Process& process = capture.processes.emplace_back();
  process.tensor_ops = {
      {"loop",
       0,
       {{0, Element::kFloat32, {INT64_MAX, 2}, {2, 1}}, {1, Element::kFloat32, {2}, {}}}}};
  process.calls_in_ops = {{1, 0}, {2, 7}};
  normalize(capture);
  EXPECT_EQ(process.tensor_ops[0].parent, kNoIndex);
  EXPECT_TRUE(process.tensor_ops[0].operands.empty());
  EXPECT_EQ(process.calls_in_ops.size(), 1);
}

}  // namespace
}  // namespace bwprobe::test
