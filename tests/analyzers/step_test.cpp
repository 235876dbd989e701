#include <nlohmann/json.hpp>

#include "analyzers/analysis.h"
#include "analyzers/summary/kernel_totals.h"
#include "analyzers/text/operations.h"
#include "reports/report.h"
#include "tests/support/expect.h"
#include "tests/support/made_up_step.h"
#include "tests/support/plans.h"
#include "tests/support/recorded.h"

namespace bwprobe::test {
namespace {

using ::testing::ElementsAre;

std::string followed_in(const Program& program) {
  const Capture capture = program.capture();
  std::string names;
  for (const FollowedSteps& steps : plan_for(capture, View::kAddresses).followed) {
    for (const Pick& pick : steps.launches)
      names += fmt::format("{}{} ", pick.launch.name, pick.launch.ordinal);
  }
  return names;
}

Program launching(std::string_view names, Time duration = 360 * kMicrosecond) {
  Program program;
  for (const char name : names) program.launch({.name = {name}, .duration = duration});
  program.sync();
  return program;
}

TEST(TheStep, IsTheLongestRepetitionWhateverComesBeforeItOrRepeatsInIt) {
  EXPECT_EQ(followed_in(launching("xyababcababcababcababcz")), "c0 a2 b2 a3 b3 c1 a4 b4 a5 b5 c2 ");
}

TEST(TheStep, IsNotFollowedIfNothingCouldPassBetweenItsKernels) {
  EXPECT_EQ(followed_in(launching("aaaaaa")), "");
  EXPECT_EQ(followed_in(launching("abab")), "");
  EXPECT_EQ(followed_in(launching("abababab", 2 * kMicrosecond)), "");
}

TEST(TheStep, IsFollowedUpToTwoSecondsAndTwentyThousandCalls) {
  EXPECT_EQ(followed_in(launching("abababab", 900 * kMillisecond)), "b0 a1 b1 a2 b2 ");
  std::string steps;
  for (int i = 0; i < 4; ++i) steps += std::string(19'000, 'a') + "b";
  EXPECT_THAT(followed_in(launching(steps, 30 * kMicrosecond)), ::testing::EndsWith("a56999 b2 "));
}

TEST(TheStep, ThatWasNotFollowedIsAGapAndNoCleanReport) {
  const Program slow = launching("abababab", 1100 * kMillisecond);
  EXPECT_EQ(followed_in(slow), "");
  EXPECT_THAT(slow.diagnose().gaps,
              ::testing::Contains(::testing::Field(&Gap::what, HasSubstr("more than 2 s"))));
}

TEST(TheStep, IsNotJudgedByARunThatDidOtherWork) {
  Capture capture =
      repeating({{"first", {buffer(0)}, {buffer(1)}}, {"second", {buffer(1)}, {buffer(2)}}});
  capture.followed_work.at(3).launch.grid.x /= 2;
  EXPECT_EQ(said(Analysis(capture).diagnose()), "");
}

TEST(TheStepsAccount, MarksTheReadsAndStoresThatItsFixesDoAwayWith) {
  const auto sums = [](const std::vector<Pass>& passes) {
    const Diagnosis diagnosis = diagnose_step(passes);
    std::pair<double, double> buffers;
    for (const Handover& handover : diagnosis.step.value().handovers) {
      buffers.first += handover.bytes / (256 * kMiB);
      buffers.second += handover.avoidable_bytes / (256 * kMiB);
    }
    return buffers;
  };
  const Pass first{"first", {buffer(0)}, {buffer(1)}};
  EXPECT_EQ(sums({first, {"stencil", {buffer(1, 3)}, {buffer(2)}}}), std::pair(3.0, 0.0));
  EXPECT_EQ(sums({first, {"second", {buffer(1)}, {buffer(2)}}}), std::pair(3.0, 1.0));
  EXPECT_EQ(sums({first, {"residual", {buffer(0), buffer(1)}, {buffer(2)}}}), std::pair(4.0, 2.0));
  EXPECT_EQ(sums({{"fill", {}, {buffer(1)}}, first}), std::pair(3.0, 1.0));
}

TEST(TheStepsAccount, ChargesWhatIsAvoidableToKernelsThatAreAtTheirCeilings) {
  const Diagnosis diagnosis = recorded("steps/velocity_update.bad");
  double lost = 0;
  for (const KernelRow& row : diagnosis.kernels) {
    if (row.findings.contains(key_of(diagnosis.findings.at(0)))) lost += row.lost_time.value();
  }
  EXPECT_NEAR(lost / diagnosis.findings.at(0).time_saved, 1, 0.1);
}

TEST(TheStepsAccount, ChargesNoKernelMoreThanItsTime) {
  const Diagnosis diagnosis = recorded("steps/small_model.bad");
  for (const KernelTotal& kernel : kernel_totals(diagnosis.kernels))
    EXPECT_LE(kernel.lost_time.value_or(0), kernel.total_time) << kernel.shapes[0]->name;
}

TEST(TheStepsAccount, CountsWhatTwoFixesCouldSaveOnce) {
  const Diagnosis diagnosis = diagnose_step({{"fill", {}, {buffer(1)}},
                                             {"first", {buffer(0)}, {buffer(1)}},
                                             {"second", {buffer(1)}, {buffer(2)}}});
  EXPECT_EQ(said(diagnosis), "warning[unfused-kernels] warning[dead-store]");
  const StepAccount& step = diagnosis.step.value();
  EXPECT_NEAR(step.sum_of(&StepRow::avoidable_time) / step.time, 0.6, 0.02);
  EXPECT_EQ(step.rows.at(0).bytes, 5 * 256 * kMiB);
}

TEST(TheStepsAccount, PutsARecordedModelsWorkOnItsModulesForwardAndBackward) {
  const Diagnosis diagnosis = recorded("steps/small_model.bad");
  std::set<std::string> places;
  for (const StepRow& row : diagnosis.step.value().rows) {
    EXPECT_THAT(row.location.value().file, ::testing::EndsWith("small_model.py"));
    places.insert(row.module + (row.is_backward ? " back" : ""));
  }
  EXPECT_THAT(places, ElementsAre("Model", "Model back", "Norm", "Norm back", "SGD"));
  EXPECT_THAT(reports::terminal_report(diagnosis, false), HasSubstr("Norm, backward"));
  EXPECT_THAT(reports::markdown_report(diagnosis), HasSubstr("Norm, backward"));
  const auto step = nlohmann::json::parse(reports::json_report(diagnosis))["step"];
  EXPECT_GT(step["avoidable_seconds"], 0);
  EXPECT_EQ(step["rows"].size(), 5);
}

TEST(Operations, AreNamedAsAFrameworksUsersCallThem) {
  for (const auto& [argument, operation] : std::map<std::string, std::string>{
           {"AUnaryFunctor<float, at::native::binary_internal::MulFunctor<float> >", "mul"},
           {"CUDAFunctorOnSelf_add<float>", "add"},
           {"(anonymous namespace)::silu_kernel(at::TensorIteratorBase&)::{lambda()#1}", "silu"},
           {"pow_tensor_scalar_kernel_impl<float, float>()", "pow"},
           {"bfloat16_copy_kernel_cuda(at::TensorIteratorBase&)", "cast"},
           {"direct_copy_kernel_cuda(at::TensorIteratorBase&)", "copy"},
           {"Unheard<float>", "vectorized_elementwise_kernel"}}) {
    EXPECT_EQ(operation_name("void at::native::vectorized_elementwise_kernel<4, at::native::" +
                                 argument + ">(int)",
                             true),
              operation);
  }
  EXPECT_EQ(operation_name("nvjet_sm90_tst_256x128", true), "matmul");
  EXPECT_EQ(operation_name("void my_gemm<8>(float*)", false), "my_gemm");
}

TEST(StepOfALongLoop, IsFollowedNearItsStartUnlessThatHasOtherWork) {
  const auto repeated = [](const char* step, int times) {
    std::string names;
    while (times-- > 0) names += step;
    return names;
  };
  EXPECT_EQ(followed_in(launching(repeated("ab", 60'000))), "b0 a1 b1 a2 b2 ");
  EXPECT_THAT(followed_in(launching(repeated("cd", 20'000) + repeated("ab", 60'000))),
              ::testing::MatchesRegex("([ab][0-9]+ ){5}"));
}

TEST(StepOfAGraph, HasItsNodes) {
  const Diagnosis plain = recorded("steps/replayed_update.bad");
  EXPECT_EQ(plain.step.value().rows.at(0).calls, 3);
  EXPECT_THAT(plain.findings.at(0).evidence, ::testing::Contains(HasSubstr("scale, add")));
}

TEST(StepOfAGraph, IsFollowedThroughItsBranches) {
  const Diagnosis diagnosis = recorded("features/branches");
  EXPECT_THAT(alarms(diagnosis), HasSubstr("[unfused-kernels]"));
  EXPECT_EQ(diagnosis.step.value().rows.at(0).calls, 4);
}

}  // namespace
}  // namespace bwprobe::test
