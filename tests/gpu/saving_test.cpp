#include <nlohmann/json.hpp>

#include "capture/capture_file.h"
#include "tests/gpu/on_gpu.h"

namespace bwprobe::test {
namespace {

using ::testing::AllOf;
using ::testing::IsEmpty;

constexpr const char* kStride = "neighbouring threads are 64 bytes apart";

class Saving : public OnGpu {
 protected:
  // Runs saved.cu, and gives the report on one line. $KEEP_CAPTURES names a folder for the capture.
  std::string diagnose(const std::string& way, const std::string& flags = "",
                       const std::string& before = "") {
    const Result result =
        shell(fmt::format("mkdir -p tmp; TMPDIR=$PWD/tmp bwprobe diagnose {2} --save {0}.bwprobe "
                          "-- sh -c '{3} exec \"$0\" {0}' '{1}' >report; status=$?; "
                          "tr -s ' \\n' ' ' <report; test -z \"$KEEP_CAPTURES\" || cp {0}.bwprobe "
                          "\"$KEEP_CAPTURES\"; exit $status",
                          way, helper_path("saved"), flags, before));
    status_ = result.status;
    errors_ = result.errors;
    capture_ = load_capture(path(way + ".bwprobe"));
    EXPECT_EQ(shell("ls -A tmp").out, "");
    return result.out;
  }

  // Whether the gather was counted, and its loads were seen to be 64 bytes apart.
  void expect_stride(const std::string& way) {
    const std::string report = diagnose(way);
    EXPECT_EQ(status_, 0) << errors_;
    EXPECT_THAT(report, Not(HasSubstr("did other work")));
    EXPECT_THAT(capture_.losses, IsEmpty()) << report;
    const auto is_gather = [](const auto& sample) {
      return sample.launch.name.find("gather") != std::string::npos;
    };
    EXPECT_TRUE(std::ranges::any_of(capture_.counter_samples, is_gather)) << report;
    const auto has_stride = [](const AddressSample& sample) {
      return std::ranges::any_of(sample.warps.at(0).traces, [](const InstructionTrace& trace) {
        return trace.requests[0].steps == std::vector<std::int64_t>(kWarpSize - 1, 64);
      });
    };
    EXPECT_TRUE(std::ranges::any_of(capture_.address_samples, has_stride)) << report;
  }

  // In the spans between the program's clock reads.
  [[nodiscard]] Time saving_in_timers() const {
    const Process& process = capture_.processes.at(0);
    Time sum = 0;
    for (const Overhead& one : process.overheads) {
      const bool is_inside = one.start > process.clock_reads.front().time &&
                             one.start < process.clock_reads.back().time;
      sum += one.kind == OverheadKind::kSaving && is_inside ? one.duration : 0;
    }
    return sum;
  }

  Capture capture_;
  int status_ = 0;
  std::string errors_;
};

class EachWay : public Saving, public ::testing::WithParamInterface<const char*> {};

TEST_P(EachWay, ReachesTheReplay) {
  expect_stride(GetParam());
  EXPECT_THAT(capture_.unreplayed_kernels, IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(OfTheData, EachWay,
                         ::testing::Values("variables", "function-pointer", "textures",
                                           "reused-texture", "pinned", "host-counter", "managed",
                                           "stored-pointer", "pool", "mapped", "pitched",
                                           "updated-graph", "changed-node", "graph-memory", "once",
                                           "destroys-input", "fills-the-gpu-later", "reset",
                                           "late-phase", "phases", "long-loop", "large-pool"));

// A kernel that allocates faults when it is counted (CUDA 13.0), and must then run uncounted.
TEST_F(Saving, KeepsTheHeapOfTheGpu) { expect_stride("device-heap"); }

TEST_F(Saving, GivesEachPassOfTheCountersTheSameData) {
  const auto counted = [&](const char* way) {
    expect_stride(way);
    const auto gather = std::ranges::find_if(capture_.counter_samples, [](const auto& sample) {
      return sample.launch.name.find("gather") != std::string::npos;
    });
    return gather == capture_.counter_samples.end() ? std::vector<MetricValue>() : gather->values;
  };
  const CounterSample by_cupti{.values = counted("destroys-input")};
  const CounterSample by_us{.values = counted("many-modules")};
  for (const Metric metric : {Metric::kDurationNs, Metric::kDramReadBytes, Metric::kLoadSectors,
                              Metric::kL2ReadSectors, Metric::kLoadEfficiencyPercent})
    EXPECT_NEAR(by_us.get(metric).value_or(0) / by_cupti.get(metric).value_or(1), 1, 0.15);
}

TEST_F(Saving, OfMemoryThatIsGoneCrashesNothing) {
  EXPECT_THAT(diagnose("unmapped"), HasSubstr(kStride));
  EXPECT_EQ(status_, 0) << errors_;
}

TEST_F(Saving, WaitsUntilATimerHasStopped) {
  expect_stride("timed-upload");
  EXPECT_EQ(saving_in_timers(), 0);
}

TEST_F(Saving, ThatFallsInsideATimerIsSaidAndTakenOut) {
  EXPECT_THAT(diagnose("free-in-timer"), HasSubstr(kStride));
  EXPECT_GT(saving_in_timers(), 0);
  const auto number =
      nlohmann::json::parse(
          shell("bwprobe diagnose free-in-timer.bwprobe --format json").out)["numbers"]
          .at(0);
  EXPECT_GT(number["saving_share"], 0);
  EXPECT_GE(number["tracing_share"], number["saving_share"]);
}

TEST_F(Saving, FollowsTheBytesThroughBranches) {
  EXPECT_THAT(diagnose("branches"),
              AllOf(HasSubstr("[unfused-kernels]"), Not(HasSubstr("were not followed"))));
}

TEST_F(Saving, NeverReplaysAKernelThatWaitsForTheHost) {
  expect_stride("blocked-stream");
  ASSERT_EQ(capture_.unreplayed_kernels.size(), 1);
  EXPECT_EQ(capture_.unreplayed_kernels[0].reason, UnreplayedKernel::Reason::kWaits);
  EXPECT_THAT(shell("bwprobe diagnose blocked-stream.bwprobe | tr -s ' \\n' ' '").out,
              HasSubstr("are never replayed (hold_stream)"));
}

TEST_F(Saving, WithoutRoomForTheDataGivesNoFalseFindingAndPassesNoGate) {
  for (const char* views : {"", "--collect addresses"}) {
    const std::string report =
        diagnose("destroys-input", fmt::format("--fail-on warning {}", views), "ulimit -f 8192;");
    EXPECT_EQ(capture_.recording.status, 0);
    EXPECT_THAT(report, AllOf(HasSubstr("did other work"), Not(HasSubstr("warning["))));
    EXPECT_EQ(status_, 3);
    EXPECT_THAT(errors_, HasSubstr("cannot pass what was not checked"));
  }
}

TEST_F(Saving, GivesASnapshotOfAGraphsKernel) {
  const Result result = shell(fmt::format(
      "bwprobe snapshot -o s -- '{}' changed-node && bwprobe replay s | tr -s ' \\n' ' '",
      helper_path("saved")));
  EXPECT_THAT(result.out, AllOf(HasSubstr("Same output"), HasSubstr("uncoalesced-strided")))
      << result.errors;
}

}  // namespace
}  // namespace bwprobe::test
