#include "capture/capture_file.h"
#include "probe/timeline/refusal_watch.h"
#include "tests/gpu/on_gpu.h"

namespace bwprobe::test {
namespace {

using ::testing::AllOf;

class RefusedOnGpu : public OnGpu, public ::testing::WithParamInterface<std::uint64_t> {
 protected:
  // Runs refused.cu, and gives its output and the report on one line.
  [[nodiscard]] std::string refused(const char* reason) const {
    return shell(fmt::format("bwprobe diagnose --collect timeline --save c.bwprobe -- '{}' {} {} | "
                             "tr -s ' \\n' ' '",
                             helper_path("refused"), GetParam(), reason))
        .out;
  }

  // The report would show one finding for a launch that was recorded twice.
  [[nodiscard]] std::ptrdiff_t refusals_recorded() const {
    const Capture capture = load_capture(path("c.bwprobe"));
    return std::ranges::count(capture.processes.at(0).calls, CallKind::kFailedLaunch, &Call::kind);
  }
};

TEST_P(RefusedOnGpu, ABadShapeIsFoundOnceWhicheverCallLaunchesIt) {
  for (const auto& [reason, said] : {std::pair("block", "a block has 2048 threads"),
                                     {"block-in-config", "a block has 2048 threads"},
                                     {"cooperative-block", "a block has 2048 threads"},
                                     {"empty-grid", "grid.x is 0"},
                                     {"shared-memory", "100000 bytes of shared memory"}}) {
    EXPECT_THAT(refused(reason), AllOf(HasSubstr("launch of refused failed"), HasSubstr(said),
                                       HasSubstr("The program saw the error")))
        << reason;
    EXPECT_EQ(refusals_recorded(), 1) << reason;
  }
}

TEST_P(RefusedOnGpu, AKernelForAnotherGpuIsFound) {
  const std::string report = refused("no-code");
  if (report.find("the launch gave: cudaSuccess") != std::string::npos)
    GTEST_SKIP() << "this GPU is a Turing";
  EXPECT_THAT(report, HasSubstr("no code for this GPU"));
  EXPECT_THAT(refused("no-code-in-config"), HasSubstr("no code for this GPU"));
}

TEST_P(RefusedOnGpu, GoodLaunchesAreNoFailure) {
  EXPECT_THAT(refused("none"), AllOf(HasSubstr(fmt::format("accepted 100% {} ", GetParam())),
                                     Not(HasSubstr("launch-failed"))));
}

INSTANTIATE_TEST_SUITE_P(AfterLaunches, RefusedOnGpu,
                         ::testing::Values(1, 2 * probe::RefusalWatch::kLaunchesWatched));

}  // namespace
}  // namespace bwprobe::test
