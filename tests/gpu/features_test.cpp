#include "capture/capture_file.h"
#include "tests/gpu/on_gpu.h"

namespace bwprobe::test {
namespace {

using ::testing::AllOf;

class Feature : public OnGpu {
 protected:
  // The report, on one line. $KEEP_CAPTURES names a folder for the capture.
  std::string diagnose(const std::string& name, const std::string& flags = "",
                       const char* program = "features") {
    const Result result =
        shell(fmt::format("rm -f $RUNS; bwprobe diagnose {2} --save {0}.bwprobe -- '{1}' "
                          "{0} | tr -s ' \\n' ' '; "
                          "test -z \"$KEEP_CAPTURES\" || cp {0}.bwprobe \"$KEEP_CAPTURES\"",
                          name, helper_path(program), flags));
    capture_ = load_capture(path(name + ".bwprobe"));
    EXPECT_THAT(result.out, AllOf(Not(HasSubstr("warning[")), Not(HasSubstr("error["))))
        << result.errors;
    return result.out;
  }

  [[nodiscard]] std::ptrdiff_t calls(CallKind kind) const {
    return std::ranges::count(capture_.processes.at(0).calls, kind, &Call::kind);
  }

  Capture capture_;
};

TEST_F(Feature, CountingUndoesNoOtherThreadsWrites) {
  for (const char* name : {"thread-writes-pinned", "thread-copies"}) {
    diagnose(name);
    EXPECT_EQ(results(), "right\n") << name;
    ASSERT_EQ(capture_.counter_samples.size(), 1) << name;
    EXPECT_EQ(capture_.counter_samples[0].get(Metric::kLoadBytes), 1 << 28) << name;
    EXPECT_TRUE(capture_.counter_samples[0].get(Metric::kFp64Percent)) << name;
  }
}

TEST_F(Feature, ThePatchLeavesRoomOnStacksOfEverySize) {
  ASSERT_EQ(shell(fmt::format("bwprobe record --collect timeline,addresses -o c.bwprobe "
                              "-- '{}' deep-stacks",
                              helper_path("features")))
                .status,
            0);
  EXPECT_EQ(results(), "right\n");
  const Capture capture = load_capture(path("c.bwprobe"));
  EXPECT_THAT(capture.losses, ::testing::IsEmpty());
  EXPECT_GE(capture.address_samples.size(), 4);
  for (const AddressSample& sample : capture.address_samples)
    EXPECT_NEAR(static_cast<double>(sample.footprint.written), 1 << 22, 1 << 17)
        << sample.launch.name;
}

TEST_F(Feature, TheCachedCeilingsAreOfOnePowerLimit) {
  const Result result = shell("XDG_CACHE_HOME=$PWD bwprobe device >&2; ls bwprobe");
  EXPECT_THAT(result.out, ::testing::ContainsRegex("ceilings-.*-[0-9]+W")) << result.errors;
}

TEST_F(Feature, WhatTracingAddsIsMeasured) {
  diagnose("pool-memory", "--ignore alloc-in-loop");
  ASSERT_EQ(capture_.tracing_costs.size(), 1);
  EXPECT_GT(capture_.tracing_costs[0].added.graph_call_per_node, 0);
  EXPECT_GT(capture_.processes.at(0).calls.back().probe_time, 0);
  EXPECT_GT(capture_.tracing_costs[0].added.serial_kernel, capture_.tracing_costs[0].added.kernel);
}

TEST_F(Feature, DependentLaunchesStillOverlap) {
  if (diagnose("dependent-launch"); capture_.processes.at(0).devices.at(0).compute_major < 9)
    GTEST_SKIP() << "this GPU has no dependent launch";
  const std::vector<KernelRun>& runs = capture_.processes[0].kernels;
  EXPECT_LT(runs.back().start, runs[runs.size() - 2].end());
}

TEST_F(Feature, AGreenContextHasItsOwnSmsAndEvents) {
  EXPECT_THAT(diagnose("green-context"),
              AllOf(HasSubstr("green context"), Not(HasSubstr("small-grid"))));
  EXPECT_EQ(capture_.processes.at(0).streams.back().sm_count, 16);
  EXPECT_THAT(capture_.losses, ::testing::IsEmpty());
  EXPECT_EQ(calls(CallKind::kContextEventRecord), 2);
}

TEST_F(Feature, CopiesOfEveryKindHaveTheirCalls) {
  EXPECT_THAT(diagnose("other-copies"), Not(HasSubstr("came from calls that")));
  EXPECT_EQ(calls(CallKind::kCopy), 2);
}

TEST_F(Feature, APoolsCallsAreRecorded) {
  diagnose("pool-memory", "--ignore alloc-in-loop");
  EXPECT_EQ(calls(CallKind::kPoolAlloc), 9);
  EXPECT_EQ(calls(CallKind::kOtherMemory), 9);
}

TEST_F(Feature, WhatAGraphHidesIsDisclosed) {
  EXPECT_THAT(diagnose("conditional-node"), HasSubstr("a graph has a conditional node"));
  EXPECT_THAT(diagnose("events-in-graph"), HasSubstr("events that a graph records"));
}

TEST_F(Feature, AKernelThatLaunchesOthersIsNotJudgedByItsShape) {
  EXPECT_THAT(diagnose("child-grids", "", "child_grids"),
              AllOf(HasSubstr("launch others from the GPU"), Not(HasSubstr("note["))));
}

}  // namespace
}  // namespace bwprobe::test
