// Graphs, libraries, kernels that wait, and jobs of many processes.

#include <regex>

#include "analyzers/analysis.h"
#include "analyzers/replay/sampling_plan.h"
#include "capture/capture_file.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

using ::testing::ElementsAre;

const Kernel kStrided = {.duration = 900 * kMicrosecond, .accesses = {load(4, 512), store(4, 4)}};

std::vector<std::string> planned(const Capture& capture, View view) {
  std::vector<std::string> names;
  for (const LaunchKey& key : sampling_plan(Analysis(capture), view))
    names.push_back(key.name + (key.in_graph ? " in a graph" : ""));
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

TEST(Frameworks, EachHasItsFaultFoundOnALineOfItsOwnAndItsTwinLeftAlone) {
  int found = 0;
  for (const auto& row : table_rows("tests/frameworks/frameworks.tsv")) {
    std::string name = "frameworks/" + std::regex_replace(row.at(0), std::regex("\\W+"), "-");
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    const Diagnosis bad = recorded(name + ".bad");
    EXPECT_THAT(alarms(bad), HasSubstr("[" + row.at(4) + "]")) << name;
    EXPECT_EQ(bad.findings.at(0).id, row[4]) << name;
    EXPECT_THAT(bad.findings[0].location.value().file, HasSubstr("/tests/frameworks/")) << name;
    EXPECT_EQ(alarms(recorded(name + ".good")), row.at(6) == "-" ? "" : "warning[" + row[6] + "]")
        << name;
    ++found;
  }
  EXPECT_EQ(found, 25);
}

TEST(Graphs, HaveEachKernelJudgedByItself) {
  const Diagnosis chain = recorded("frameworks/graph-by-stream-capture.bad");
  std::vector<std::string> verdicts;
  for (const KernelRow& row : chain.kernels) verdicts.push_back(row.name + ": " + row.verdict_text);
  EXPECT_THAT(verdicts, ::testing::UnorderedElementsAre("extract_channel: uncoalesced-strided",
                                                        "amplify: at its ceiling",
                                                        "add_bias: at its ceiling"));
}

TEST(KernelsSideBySide, GainOnlyOnTheTimeThatTheyRanAlone) {
  Program program;
  const std::uint32_t stream = program.add_stream(StreamKind::kNonBlocking);
  for (int i = 0; i < 5; ++i) {
    program.launch(kStrided);
    program.launch({.name = "other", .duration = 400 * kMicrosecond}, 1, stream);
    program.sync();
  }
  const Diagnosis diagnosis = program.diagnose();
  ASSERT_EQ(said(diagnosis), "warning[uncoalesced-strided]");
  EXPECT_THAT(evidence(diagnosis), HasSubstr("only the time that it ran alone"));
  EXPECT_NEAR(diagnosis.findings[0].gain->before, 500 * kMicrosecond, 10 * kMicrosecond);
}

TEST(Counters, ThatAnotherProcessReallyHeldLeaveDerivedFiguresAndARemedy) {
  const Diagnosis diagnosis = recorded("released/counters-held");
  EXPECT_TRUE(diagnosis.kernels.at(0).is_derived);
  EXPECT_THAT(diagnosis.gaps.at(0).remedy, HasSubstr("another tool holds the counters"));
}

TEST(Graphs, AreCountedOrTakeTheirCountersFromAWarmUpOutsideThem) {
  const Capture capture = recorded_capture("frameworks/pytorch-with-a-cuda-graph.bad");
  EXPECT_THAT(planned(capture, View::kCounters), ::testing::Contains(HasSubstr("in a graph")));
  const KernelRow replayed = Analysis(capture).diagnose().kernels.at(0);
  EXPECT_EQ(replayed.launches, 11);
  EXPECT_FALSE(replayed.is_derived);
}

TEST(SamplingPlan, LeavesOutARecordedKernelThatSpinsAndTheOneThatFreesIt) {
  EXPECT_THAT(planned(recorded_capture("frameworks/spinning-on-a-flag.good"), View::kAddresses),
              ElementsAre(HasSubstr("energy")));
}

TEST(StridedViews, AreNoStructsThoughAThreadTakesSeveralElements) {
  Kernel kernel = {.duration = 900 * kMicrosecond, .grid = {32768}, .accesses = {}};
  for (std::uint64_t element = 0; element < 4; ++element) {
    kernel.accesses.push_back({.offset = [=](std::uint64_t thread, std::uint64_t) {
      return 128 * thread + 32 * element;
    }});
  }
  Program program;
  program.benchmark(kernel);
  Capture capture = program.capture();
  for (AddressSample& sample : capture.address_samples) {
    for (Instruction& instruction : sample.instructions) instruction.location.line = 1;
  }
  EXPECT_EQ(said(Analysis(capture).diagnose()), "warning[uncoalesced-strided]");
}

// A consumer in one stream, and a short kernel that is launched this much later in another.
Capture consumer_and_producer(Time delay) {
  Program program;
  const std::uint32_t first = program.add_stream(StreamKind::kNonBlocking);
  const std::uint32_t second = program.add_stream(StreamKind::kNonBlocking);
  for (int i = 0; i < 5; ++i) {
    program.launch({.name = "consumer", .duration = 500 * kMicrosecond, .grid = {1}}, 1, first);
    program.compute(delay);
    program.launch({.name = "producer", .duration = 20 * kMicrosecond, .grid = {1}}, 1, second);
    program.sync();
  }
  return program.capture();
}

TEST(SamplingPlan, LeavesOutAKernelThatEndsWhenALaterOneDoesAndThatOneToo) {
  for (const View view : {View::kCounters, View::kAddresses}) {
    EXPECT_THAT(planned(consumer_and_producer(465 * kMicrosecond), view), ElementsAre());
    EXPECT_THAT(planned(consumer_and_producer(100 * kMicrosecond), view),
                ElementsAre("consumer", "producer"));
  }
}

Diagnosis from_library(const Kernel& kernel, const std::string& file) {
  Program program;
  program.benchmark(kernel);
  Capture capture = program.capture();
  for (Site& site : capture.processes[0].sites) site.library = "cuBLAS";
  for (AddressSample& sample : capture.address_samples) {
    sample.entry = {};
    for (Instruction& instruction : sample.instructions) instruction.location.file = file;
  }
  return Analysis(capture).diagnose();
}

TEST(LibraryKernels, GetAdviceThatTheCallerCanFollow) {
  const Diagnosis diagnosis = from_library(kStrided, "/usr/include/blas.h");
  ASSERT_EQ(said(diagnosis), "warning[uncoalesced-strided]");
  EXPECT_THAT(diagnosis.findings[0].fix, HasSubstr("so that the increment is 1"));
  EXPECT_NE(diagnosis.findings[0].location->file, "/usr/include/blas.h");
  EXPECT_EQ(diagnosis.kernels.at(0).library, "cuBLAS");
}

TEST(LibraryKernels, GetTheUsualAdviceForTheUsersFunctor) {
  EXPECT_THAT(from_library(kStrided, "/home/functor.cu").findings.at(0).fix,
              Not(HasSubstr("increment")));
}

TEST(LibraryKernels, AreNotBlamedForWhatOnlyTheirAuthorsCanChange) {
  const Kernel few_blocks = {.duration = 900 * kMicrosecond, .grid = {8}};
  ASSERT_EQ(alarms(diagnose(few_blocks)), "warning[small-grid]");
  const Diagnosis diagnosis = from_library(few_blocks, "/usr/include/blas.h");
  EXPECT_EQ(said(diagnosis), "");
  EXPECT_TRUE(diagnosis.gaps.empty());
}

TEST(Processes, ShareOneRowOneFindingAndOneSampleHoweverManyTheyAre) {
  Program program;
  program.launch(kStrided, 10);
  Capture capture = program.capture();
  capture.processes.resize(40, capture.processes[0]);
  for (std::size_t rank = 1; rank < capture.processes.size(); ++rank)
    capture.processes[rank].devices[0].uuid = std::to_string(rank);
  const Diagnosis diagnosis = Analysis(capture).diagnose();
  EXPECT_EQ(said(diagnosis), "warning[uncoalesced-strided]");
  ASSERT_EQ(diagnosis.kernels.size(), 1);
  EXPECT_EQ(diagnosis.kernels[0].launches, 400);
  EXPECT_EQ(sampling_plan(Analysis(capture), View::kCounters).size(), 1);
}

TEST(Processes, ThatTakeTurnsOnOneGpuAreNotJudgedByTheirTimes) {
  Program program;
  program.launch(kStrided, 10);
  Capture capture = program.capture();
  capture.processes.push_back(capture.processes[0]);
  EXPECT_EQ(Analysis(capture).diagnose().kernels.at(0).verdict_text, "never ran alone");
}

}  // namespace
}  // namespace bwprobe::test
