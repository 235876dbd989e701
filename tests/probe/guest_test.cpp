#include <cuda.h>

#include <csignal>
#include <regex>

#include "capture/capture_file.h"
#include "capture/encoding.h"
#include "capture/files.h"
#include "capture/for_each_record.h"
#include "probe/counters/metric_set.h"
#include "probe/cuda/machine_code.h"
#include "probe/launcher/sources.h"
#include "probe/launcher/symbolize.h"
#include "probe/launcher/temp_directory.h"
#include "tests/support/command.h"
#include "tests/support/guest_run.h"

namespace bwprobe::test {
namespace {

class Guest : public ::testing::Test {
 protected:
  void SetUp() override {
    result_ = run_with_guest({.command = {helper_path("clock_reader")},
                              .on_output = [&](int, std::string_view text) { output_ += text; }},
                             capture_);
    std::ranges::sort(capture_.processes, std::greater(),
                      [](const Process& p) { return p.clock_reads.size(); });
    symbolize_sites(capture_);
    quote_source_lines(capture_);
  }

  Capture capture_;
  ChildResult result_;
  std::string output_;
};

TEST_F(Guest, KeepsEveryReadOfAProgramThatIsKilled) {
  EXPECT_EQ(result_.status, SIGKILL);
  const std::vector<ClockRead>& reads = capture_.processes.at(0).clock_reads;
  ASSERT_EQ(reads.size(), 200002);
  EXPECT_EQ(reads[200000].clock, ClockRead::kGettimeofday);
  EXPECT_EQ(output_, fmt::format("{} {}\n", reads[200001].value / 1000,
                                 reads[199998].value + reads[199999].value));
}

TEST_F(Guest, TellsTwoCallersOfOneWrapperApart) {
  const Process& process = capture_.processes.at(0);
  for (const std::size_t read : {0, 1, 199998, 199999}) {
    EXPECT_THAT(process.sites.at(process.clock_reads[read].site).frames.at(1).text,
                HasSubstr(read % 2 == 0 ? "First site" : "Second site"));
  }
}

TEST_F(Guest, RecordsRangesWithoutCuda) {
  const std::vector<RangeMark>& marks = capture_.processes.at(0).range_marks;
  ASSERT_EQ(marks.size(), 4);
  EXPECT_EQ(marks[0].name, "outer");
  EXPECT_EQ(marks[1].domain + "/" + marks[1].name, "library/registered");
  EXPECT_EQ(marks[2].key, marks[1].key);
  EXPECT_EQ(marks[3].kind, MarkKind::kPop);
}

TEST_F(Guest, GivesAForkedChildItsOwnRecords) {
  ASSERT_EQ(capture_.processes.size(), 2);
  const Process& child = capture_.processes[1];
  ASSERT_EQ(child.clock_reads.size(), 1);
  EXPECT_THAT(child.sites.at(child.clock_reads[0].site).frames.at(1).text, HasSubstr("fork()"));
}

// So many are sure to collide in the table of known sites.
void expect_sites(const std::vector<std::string>& command, std::size_t count) {
  Capture capture;
  const ChildResult run = run_with_guest({.command = command}, capture);
  EXPECT_TRUE(run.succeeded());
  const Process& process = capture.processes.at(0);
  EXPECT_EQ(process.sites.size(), count);
  // Sites are lost once the budget for unwinding is spent, so each must be unwound only once.
  EXPECT_EQ(std::ranges::count(process.clock_reads, kNoIndex, &ClockRead::site), 0);
}

TEST(CallSites, ThatCollideAreAllKept) { expect_sites({helper_path("clock_reader"), "many"}, 128); }

TEST(CallSites, OfManyLayoutsAreAllKept) {
  expect_sites({helper_path("clock_reader"), "layouts"}, 200);
}

TEST(CallSites, InASignalHandlerLeaveTheInterruptedStackAlone) {
  expect_sites({helper_path("clock_reader"), "handler"}, 1);
}

TEST(NvtxPayloads, NameTheirRanges) {
  Capture capture;
  const ChildResult run = run_with_guest({.command = {helper_path("payload_ranges")}}, capture);
  if (run.status == 77) GTEST_SKIP() << "this Toolkit's NVTX has no payload ranges";
  std::vector<std::pair<MarkKind, std::string>> marks;
  for (const RangeMark& mark : capture.processes.at(0).range_marks)
    marks.emplace_back(mark.kind, mark.name);
  EXPECT_EQ(marks, (decltype(marks){{MarkKind::kPush, "layer 3"},
                                    {MarkKind::kStart, "batch"},
                                    {MarkKind::kEnd, ""},
                                    {MarkKind::kPop, ""}}));
}

// Its allocator reads the clock. $FREE_THREADED_PYTHON names such a build.
TEST(FreeThreadedPython, SurvivesAndKeepsItsTimers) {
  const char* python = std::getenv("FREE_THREADED_PYTHON");
  if (python == nullptr) GTEST_SKIP() << "FREE_THREADED_PYTHON is not set";
  constexpr const char* kScript = R"(import concurrent.futures, dataclasses, time
def churn(n):
    Row = dataclasses.make_dataclass("Row", ["key", "text"])
    return len([dataclasses.asdict(Row(i, str(i) * 60)) for i in range(400)])
start = time.perf_counter()
with concurrent.futures.ThreadPoolExecutor(8) as pool:
    sum(pool.map(churn, range(400)))
print(time.monotonic() - start, time.time()))";
  Capture capture;
  ASSERT_TRUE(run_with_guest({.command = {python, "-c", kScript}}, capture).succeeded());
  const Process& process = capture.processes.at(0);
  std::vector<std::uint32_t> lines;
  for (const ClockRead& read : process.clock_reads) {
    const std::vector<Location>& frames = process.sites.at(read.site).frames;
    if (!frames.empty() && frames[0].file == "<string>") lines.push_back(frames[0].line);
  }
  EXPECT_THAT(lines, ::testing::ElementsAre(5, 8, 8));
}

using FailingAddr2line = CommandTest;

TEST_F(FailingAddr2line, IsReported) {
  Capture capture;
  capture.processes.emplace_back().sites.push_back({.addresses = {{path("deleted"), 0x1000}}});
  symbolize_sites(capture);
  EXPECT_THAT(capture.losses.at(0).what, HasSubstr("deleted has no lines"));
}

TEST(Spool, ThatCannotGrowSaysSoAndLeavesTheProgramAlone) {
  Capture capture;
  std::string output;
  run_with_guest(
      {.command = {"sh", "-c", "ulimit -f 1024; exec \"$0\"", helper_path("clock_reader")},
       .on_output = [&](int, std::string_view text) { output += text; }},
      capture);
  EXPECT_THAT(output, ::testing::MatchesRegex("[0-9]+ [0-9]+\n"));
  EXPECT_THAT(capture.losses.at(0).what, HasSubstr("the temporary directory filled up"));
  EXPECT_GT(std::max(capture.processes.at(0).clock_reads.size(),
                     capture.processes.at(1).clock_reads.size()),
            1000);
}

using Recorder = CommandTest;

// The program only leaves a made-up spool, where the guest library would have written a real one.
TEST_F(Recorder, StoresTheVersionOfTheToolkitThatItWasBuiltWith) {
  Program program;
  program.launch({});
  program.sync();
  const Capture capture = program.capture();
  std::string spool;
  for_each_record(capture, [&]<class Record>(const Record& record) {
    if constexpr (!std::is_same_v<Record, Recording>) encoding::put_record(spool, record);
  });
  write_file(path("spool"), spool);
  const Result result =
      shell(fmt::format("LD_LIBRARY_PATH='{}' bwprobe diagnose --collect timeline --save c.bwprobe "
                        "-- sh -c 'cp spool \"${}/{}1\"'",
                        helper_path("fake_driver"), kRunDirectoryVariable, kSpoolPrefix));
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(load_capture(path("c.bwprobe")).recording.toolkit_version, CUDA_VERSION);
}

TEST(MetricSet, IsValidOnEveryChipThatCuptiKnows) {
  CUpti_Profiler_Host_GetSupportedChips_Params chips{
      .structSize = CUpti_Profiler_Host_GetSupportedChips_Params_STRUCT_SIZE};
  ASSERT_EQ(cuptiProfilerHostGetSupportedChips(&chips), CUPTI_SUCCESS);
  ASSERT_GT(chips.numChips, 10);
  for (const std::string chip : std::span(chips.ppChipNames, chips.numChips)) {
    // CUPTI still lists chips from before Turing: Maxwell, Pascal, Volta and their Tegras.
    if (std::regex_match(chip, std::regex("(G[MPV]|T[0-9]).*"))) continue;
    probe::MetricSet set(chip.c_str(), {});
    EXPECT_THAT(set.metrics(),
                ::testing::IsSupersetOf({Metric::kOccupancyPercent, Metric::kLoadEfficiencyPercent,
                                         Metric::kStoreEfficiencyPercent, Metric::kLoadBytes,
                                         Metric::kStoreBytes}))
        << chip;
    // A name that ends in B is of a chip that shares the host's memory.
    EXPECT_EQ(std::ranges::count(set.metrics(), Metric::kDramReadBytes),
              chip.ends_with('B') ? 0 : 1)
        << chip;
    EXPECT_EQ(std::ranges::count(set.metrics(), Metric::kMultiplyPercent) +
                  std::ranges::count(set.metrics(), Metric::kFloatInstructions),
              1)
        << chip;
    EXPECT_THAT(set.metrics(), ::testing::Contains(Metric::kHostSectors)) << chip;
    EXPECT_LE(set.passes(), 8) << chip;
  }
}

TEST(Cubin, ShowsWhichFunctionsLaunchKernels) {
  const std::string cubin = read_file(helper_path("parents.cubin"));
  EXPECT_THAT(probe::parent_functions(cubin), ::testing::AllOf(::testing::Contains("share_out"),
                                                               Not(::testing::Contains("twice"))));
  EXPECT_TRUE(probe::parent_functions(read_file(helper_path("oldest.cubin"))).empty());
}

TEST(Cubin, ShowsDivisionsDoublesConstantsAndTextures) {
  using enum CodeKind;
  for (const char* build : {"oldest", "newest"}) {
    const std::string cubin = read_file(helper_path(fmt::format("{}.cubin", build)));
    const auto kinds_in = [&](const char* function) {
      std::set<CodeKind> kinds;
      for (const auto& entry : probe::notable_instructions(cubin, function))
        kinds.insert(entry.second);
      kinds.erase(kSpecialFunction);
      return kinds;
    };
    EXPECT_EQ(kinds_in("divides"), std::set{kIntegerDivision}) << build;
    EXPECT_EQ(kinds_in("converts").size(), 0) << build;
    EXPECT_EQ(kinds_in("widens"), (std::set{kFloatToDouble, kDoubleToFloat})) << build;
    EXPECT_EQ(kinds_in("looks_up"), std::set{kIndexedConstant}) << build;
    EXPECT_EQ(kinds_in("fetches"), std::set{kUnseenAccess}) << build;
  }
}

TEST(Cubin, ShowsDebugBuildsAndLocalMemory) {
  for (const char* build : {"oldest", "newest"}) {
    const std::string cubin = read_file(helper_path(fmt::format("{}.cubin", build)));
    EXPECT_TRUE(probe::debug_functions(cubin).empty());
    EXPECT_TRUE(probe::local_instructions(cubin, "plain").empty());
    std::set<std::pair<Operation, std::uint32_t>> found;
    for (const Instruction& instruction : probe::local_instructions(cubin, "indexed"))
      found.emplace(instruction.operation, instruction.width);
    EXPECT_EQ(found, (std::set{std::pair(Operation::kLoad, 4U),
                               {Operation::kStore, 4U},
                               {Operation::kStore, 16U}}))
        << build;
  }
  EXPECT_THAT(probe::debug_functions(read_file(helper_path("debug.cubin"))),
              ::testing::Contains("plain"));
  EXPECT_TRUE(probe::sections_of("\177ELF and nothing more").empty());
}

}  // namespace
}  // namespace bwprobe::test
