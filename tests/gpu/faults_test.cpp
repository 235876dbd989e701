#include <cuda.h>
#include <cupti_result.h>

#include "capture/capture_file.h"
#include "tests/gpu/on_gpu.h"

namespace bwprobe::test {
namespace {

using ::testing::AllOf;

std::string failing(const char* function, int result) {
  return fmt::format("LD_PRELOAD='{}' FAILING_CALL={} FAILING_RESULT={}",
                     helper_path("libfailing_tools.so"), function, result);
}

TEST_F(OnGpu, AProgramThatEndsBadlyStillGetsItsFindings) {
  for (const auto& [trouble, status, said] : {std::tuple("_exit", 0, "1 warning"),
                                              {"fail", 3, "exited with status 1"},
                                              {"abort", 3, "killed by signal 6"},
                                              {"crash", 3, "killed by signal 11"},
                                              {"restored-handler", 3, "killed by signal 15"},
                                              {"kill", 3, "killed by signal 9"},
                                              {"hang", 0, "stopped at the time limit"},
                                              {"gpu-fault", 3, "a kernel faulted on the GPU"}}) {
    const Result result = troubled(trouble, "--timeout 1.5");
    EXPECT_EQ(result.status, status) << trouble << ": " << result.errors;
    EXPECT_THAT(result.out, AllOf(HasSubstr(kFinding), HasSubstr(said))) << trouble;
  }
}

TEST_F(OnGpu, CtrlCStillGivesAllViews) {
  for (const char* trouble : {"ctrl-c", "ctrl-c-while-launching"}) {
    const Result result = troubled(trouble, "--save c.bwprobe");
    EXPECT_EQ(result.status, 3);
    EXPECT_THAT(result.out, AllOf(HasSubstr(kFinding), HasSubstr("the program was interrupted")));
    const Capture capture = load_capture(path("c.bwprobe"));
    EXPECT_EQ(capture.counter_samples.size(), 1) << trouble;
    EXPECT_EQ(std::ranges::count(capture.losses, View::kAddresses, &Loss::view), 0) << trouble;
  }
}

TEST_F(OnGpu, AKernelThatHangsInTheReplayIsNamedAndCostsNoOtherItsViews) {
  EXPECT_THAT(troubled("waits-unseen").out,
              AllOf(HasSubstr(kFinding), HasSubstr("did not end in the replay (wait_by_atomics)")));
  EXPECT_EQ(results(), "8\n");
}

TEST_F(OnGpu, AKernelThatFaultsInTheReplayIsNamedAndCostsNoOtherItsViews) {
  EXPECT_THAT(troubled("faults-in-replay").out,
              AllOf(HasSubstr(kFinding), HasSubstr("faulted in the replay (insist)")));
  EXPECT_EQ(results(), "8\n");
}

TEST_F(OnGpu, LaunchingWhatIsNoKernelCrashesNothing) {
  EXPECT_THAT(troubled("no-kernel").out,
              AllOf(HasSubstr(kFinding), HasSubstr("launch of a kernel failed")));
  EXPECT_EQ(results(), "8\n");
}

TEST_F(OnGpu, AFaultThatTakesEveryRecordWithItIsNamed) {
  const Result result = troubled("gpu-fault-at-once", "--timeout 3");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out + result.errors, HasSubstr("a kernel faulted on the GPU"));
}

TEST_F(OnGpu, AProgramThatFillsTheGpuGetsAllViews) {
  for (const char* trouble : {"little-room", "no-room"}) {
    EXPECT_THAT(troubled(trouble).out, AllOf(HasSubstr(kFinding), Not(HasSubstr("~ derived"))))
        << trouble;
    EXPECT_EQ(results(), "2\n");
  }
}

TEST_F(OnGpu, OneCountLeavesRoomForTheNext) {
  EXPECT_THAT(
      troubled("third-full", "--collect timeline,counters").out,
      AllOf(HasSubstr("warning[uncoalesced-access]"), Not(HasSubstr("too little GPU memory"))));
}

TEST_F(OnGpu, WithoutCountersTheAddressesStillNameTheCause) {
  const std::vector<std::tuple<const char*, CUptiResult, const char*>> refusals = {
    {"cuptiProfilerInitialize", CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, "ERR_NVGPUCTRPERM"},
    {"cuptiRangeProfilerEnable", CUPTI_ERROR_HARDWARE_BUSY, "another tool holds the counters"},
#if CUDA_VERSION >= 12080
    {"cuptiProfilerInitialize", CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED, "not a MIG slice"},
#endif
    {"cuptiProfilerHostInitialize", CUPTI_ERROR_INVALID_PARAMETER, "a newer CUDA Toolkit"},
    {"cuptiRangeProfilerSetConfig", CUPTI_ERROR_OUT_OF_MEMORY, "a smaller problem size"},
    {"cuptiProfilerHostEvaluateToGpuValues", CUPTI_SUCCESS, "CUPTI gave no counts"}
  };
  for (const auto& [function, error, remedy] : refusals) {
    const Result result = troubled("", "", failing(function, error));
    EXPECT_EQ(result.status, 0) << remedy;
    EXPECT_THAT(result.out, AllOf(HasSubstr(kFinding), HasSubstr("~ derived"), HasSubstr(remedy)));
  }
}

TEST_F(OnGpu, WithoutTheSanitizerApiTheCountersStillShowTheWaste) {
  EXPECT_THAT(troubled("", "", failing("sanitizerSubscribe", 1)).out,
              AllOf(HasSubstr("warning[uncoalesced-access]"),
                    HasSubstr("addresses: sanitizerSubscribe gave")));
}

TEST_F(OnGpu, ACuptiThatIsOlderThanTheBuildStillRecords) {
  const Result result =
      troubled("", "", failing("cuptiEnableCallback", CUPTI_ERROR_INVALID_PARAMETER));
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.out, HasSubstr(kFinding));
}

TEST_F(OnGpu, DroppedRecordsAreReported) {
  EXPECT_THAT(
      troubled("", "--collect timeline", failing("cuptiActivityGetNumDroppedRecords", 0)).out,
      HasSubstr("CUPTI dropped records"));
}

TEST_F(OnGpu, AFullDiskCostsTheCaptureAndNotTheReport) {
  const Result result = troubled("", "--collect timeline,addresses --save /dev/full");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("No space left on device"));
  EXPECT_THAT(result.out, HasSubstr(kFinding));
}

TEST_F(OnGpu, AProfilerInsideTheCommandIsNamed) {
  expect_refusal(
      "echo 16 | bwprobe diagnose -- sh -c 'CUDA_INJECTION64_PATH=/other/tool.so \"$0\" "
      ">/dev/null' '" +
          helper_path("troubled") + "'",
      3, "another profiler took bwprobe's place in the program (/other/tool.so)");
}

}  // namespace
}  // namespace bwprobe::test
