#include "probe/launcher/installation.h"
#include "tests/support/command.h"

namespace bwprobe::test {
namespace {

class OnGpu : public CommandTest {
 protected:
  void SetUp() override {
    if (const auto why = why_no_gpu(true)) GTEST_SKIP() << *why;
  }

  [[nodiscard]] Result ending_with(const std::string& ending, const std::string& flags = "") const {
    return shell(fmt::format("echo 16 | bwprobe diagnose {} -- '{}' {}", flags,
                             BWPROBE_ABRUPT_ENDINGS, ending));
  }
};

TEST_F(OnGpu, PipedInputReachesEveryRunAndOnlyTheFirstIsHeard) {
  const Result result = ending_with("");
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.errors, HasSubstr("run 3 of 3: addresses"));
  EXPECT_THAT(result.out, HasSubstr("neighbouring threads are 64 bytes apart"));
  EXPECT_THAT(result.out, ::testing::StartsWith("launched\n"));
  EXPECT_EQ(result.out.rfind("launched\n"), 0);
}

TEST_F(OnGpu, AProgramThatEndsBadlyStillGetsItsFindings) {
  for (const auto& [ending, status] :
       {std::pair("_exit", 0), {"fail", 3}, {"abort", 3}, {"kill", 3}, {"hang", 3}}) {
    const Result result = ending_with(ending, "--timeout 4");
    EXPECT_EQ(result.status, status) << ending << ": " << result.errors;
    EXPECT_THAT(result.out, HasSubstr("warning[uncoalesced-strided]")) << ending;
  }
}

TEST_F(OnGpu, TheTimelineAloneRunsOnce) {
  const Result result = ending_with("", "--collect timeline");
  EXPECT_THAT(result.errors, ::testing::AllOf(HasSubstr("run 1 of 1"), Not(HasSubstr("run 2"))));
  EXPECT_THAT(result.out, HasSubstr("addresses: not asked for"));
}

TEST_F(OnGpu, ASourceFileIsCompiledAndItsCaptureGivesTheSameReport) {
  const Result live = shell(R"(cp "$SOURCE/tests/programs/open_gettimeofday_sum.cu" 'my file.cu' &&
                               bwprobe diagnose 'my file.cu' --format json --save run.bwprobe)");
  EXPECT_THAT(live.out, HasSubstr("timer-before-sync")) << live.errors;
  EXPECT_EQ(shell("bwprobe diagnose run.bwprobe --format json").out, live.out);
}

TEST_F(OnGpu, AHiddenGpuIsNoGpu) {
  expect_refusal("echo 1 | CUDA_VISIBLE_DEVICES= bwprobe diagnose -- '" BWPROBE_ABRUPT_ENDINGS "'",
                 3, "no GPU");
}

TEST_F(OnGpu, TheGalleryTheDeviceAndTheDoctorAnswer) {
  const std::string table = shell("bwprobe gallery wrong-stream complex-copy/row-per-thread").out;
  EXPECT_THAT(table, ::testing::AllOf(HasSubstr("error[event-wrong-stream]"),
                                      HasSubstr("warning[uncoalesced-row-per-thread]")));
  EXPECT_THAT(shell("bwprobe device").out, HasSubstr("Is this card misconfigured?"));
  EXPECT_THAT(shell("bwprobe doctor").out, HasSubstr("ok  timeline"));
}

}  // namespace
}  // namespace bwprobe::test
