// What the command says of recorded programs must not contradict itself, or the user's own words.

#include "tests/support/command.h"

namespace bwprobe::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;

class RecordedReports : public CommandTest {
 protected:
  static std::string operand(const std::string& name) {
    return fmt::format(R"( "$SOURCE/tests/captures/{}.bwprobe" )", name);
  }
  Result diagnose(const std::string& name, const std::string& flags = "") {
    return shell("bwprobe diagnose" + operand(name) + flags);
  }
  std::string compare_twins(const std::string& name) {
    return shell("bwprobe compare" + operand(name + ".bad") + operand(name + ".good")).out;
  }
};

TEST_F(RecordedReports, SelectAFrameworksKernelsByTheOperationThatTheyShow) {
  for (const char* shown : {"'^mul$'", "'mul: elementwise_kernel'"}) {
    EXPECT_THAT(
        diagnose("frameworks/pytorch-eager.bad", fmt::format("--kernel {}", shown)).out,
        AllOf(HasSubstr("strided access in mul: elementwise_kernel"), Not(HasSubstr("fill:"))));
  }
  EXPECT_THAT(diagnose("steps/small_model.bad", "--kernel matmul").out, HasSubstr("\nmatmul "));
  // A kernel of the user's own has no operation, whatever its name suggests.
  EXPECT_EQ(diagnose("pairs/tiled_sgemm.good", "--kernel matmul").status, 2);
}

TEST_F(RecordedReports, IgnoreAFindingByItsKernelsOperation) {
  const auto status_ignoring = [&](const std::string& kernel) {
    return diagnose("frameworks/pytorch-eager.bad",
                    "--fail-on warning --ignore 'uncoalesced-strided:" + kernel + "'")
        .status;
  };
  EXPECT_EQ(status_ignoring("mul"), 0);
  EXPECT_EQ(status_ignoring("mul: elementwise_kernel"), 0);
  EXPECT_EQ(status_ignoring("elementwise_kernel"), 0);
  EXPECT_EQ(status_ignoring("fill"), 1);
}

TEST_F(RecordedReports, PassNoGateOnWorkThatHasNoCalls) {
  const Result result = diagnose("features/conditional-node", "--fail-on warning --format json");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out, HasSubstr(R"("status": "incomplete")"));
}

TEST_F(RecordedReports, AcceptTheWaitingThatAnIgnoredAccessCauses) {
  EXPECT_EQ(
      diagnose("pairs/scanline_blur.bad", "--fail-on warning --ignore uncoalesced-row-per-thread")
          .status,
      0);
}

TEST_F(RecordedReports, CallNoKernelNewOrGoneThatBothSidesRun) {
  EXPECT_THAT(compare_twins("host/one_batch"),
              ::testing::StartsWith("blend is now launched as <<<2048"));
}

TEST_F(RecordedReports, PutLaunchesOnTheLinesThatMakeThem) {
  EXPECT_THAT(diagnose("steps/velocity_update.bad").out, HasSubstr("--> velocity_update.cu:34"));
}

TEST_F(RecordedReports, MeasureAGemmAgainstItsArithmetic) {
  EXPECT_THAT(diagnose("released/gemm-without-stalls").out,
              AllOf(HasSubstr("Its arithmetic needs only"), Not(HasSubstr("It reaches"))));
  EXPECT_THAT(diagnose("mistakes/hash_rounds.good").out, HasSubstr("It reaches"));
}

TEST_F(RecordedReports, CallNoLargeShareMinorAndNoGainAFactor) {
  EXPECT_THAT(diagnose("mistakes/block_sweep.bad").out,
              AllOf(HasSubstr("(not the best block)"), Not(HasSubstr("(minor)"))));
  EXPECT_THAT(diagnose("gallery", "--range bitwise-and/partial-warps:original/measurement").out,
              HasSubstr("gain: none at this size"));
}

TEST_F(RecordedReports, CompareTotalsWhereWorkIsCutIntoOtherLaunches) {
  EXPECT_THAT(compare_twins("cases/token_scale"),
              AllOf(ContainsRegex("ms -> [0-9]+ us in all"), Not(HasSubstr("slower"))));
}

TEST_F(RecordedReports, TellTheShapesOfAComparedKernelApart) {
  const std::string report = compare_twins("real/shrinking_sweep");
  EXPECT_THAT(report, HasSubstr("<<<384 x 1536, 32 x 8>>> -> <<<48 x 3072, 64 x 4>>>"));
  EXPECT_EQ(report.find("\nmetric "), report.rfind("\nmetric "));
  EXPECT_THAT(compare_twins("cases/signal_energy"), Not(HasSubstr("launch shape")));
}

TEST_F(RecordedReports, SayWhyAStepCanBeShorterThanItsWork) {
  EXPECT_THAT(compare_twins("cases/activation_bench"), HasSubstr("can add up to more"));
  EXPECT_THAT(compare_twins("steps/small_model"), Not(HasSubstr("can add up to more")));
}

TEST_F(RecordedReports, PairKernelsByTheirOperations) {
  EXPECT_THAT(
      shell("bwprobe compare --pair 'mean=norm: "
            "vectorized_layer_norm_kernel'" +
            operand("steps/small_model.bad") + operand("steps/small_model.good") + "--format json")
          .out,
      HasSubstr(R"("pairing": "by-user")"));
}

TEST_F(RecordedReports, SayWhichChecksAChoiceOfKernelsCosts) {
  EXPECT_THAT(diagnose("real/blend_bench.bad", "--kernel lerp --format json").out,
              HasSubstr("flushes inside timers"));
}

TEST_F(RecordedReports, TakeOneLaunchOfAGraphWithBranchesForAStep) {
  EXPECT_THAT(compare_twins("frameworks/graph-with-two-branches"),
              ContainsRegex("\ntime +1\\.[0-9]+ ms +3[0-9]+ us +3\\..x faster"));
}

TEST_F(RecordedReports, CompareASweepByItsBestBlock) {
  EXPECT_THAT(
      compare_twins("mistakes/block_sweep"),
      AllOf(ContainsRegex("is now 2\\..x faster"), ContainsRegex("threads a block +256 +256")));
}

TEST_F(RecordedReports, GiveWorkNoMoreTimeThanWaitingForItWould) {
  const std::string report = diagnose("programs/open_kernel_phase").out;
  const auto time_after = [&](const std::string& words) {
    return std::stod(report.substr(report.find(words) + words.size()));
  };
  EXPECT_DOUBLE_EQ(time_after("span took "), time_after(" would be "));
}

}  // namespace
}  // namespace bwprobe::test
