#include <nlohmann/json.hpp>
#include <set>

#include "capture/capture_file.h"
#include "capture/files.h"
#include "tests/gpu/on_gpu.h"

namespace bwprobe::test {
namespace {

using ::testing::HasSubstr;

class Window : public OnGpu {
 protected:
  // The job is stopped only when `meanwhile` is over, and must leave nothing behind.
  void run_job(const std::string& flags, const std::string& mode,
               const std::string& meanwhile) const {
    const Result result = shell(fmt::format(
        "mkdir -p tmp; rm -f ready stop *.json; TMPDIR=$PWD/tmp bwprobe diagnose {} -- '{}' {} & "
        "job=$!; "
        "await() {{ for i in $(seq 300); do test -s $1 && return; sleep 0.1; done; return 1; }}; "
        "{}; kill -0 $job && echo alive; touch stop; wait $job",
        flags, helper_path("endless"), mode, meanwhile));
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_THAT(result.out, HasSubstr("alive\nunharmed\n")) << result.errors;
    EXPECT_EQ(shell("ls -A tmp").out, "");
  }

  // Gives the report, which must have all views.
  nlohmann::json expect_diagnosed(const char* file) const {
    nlohmann::json report = nlohmann::json::parse(read_file(path(file)));
    EXPECT_EQ(report["findings"][0]["id"], "uncoalesced-strided") << report.dump();
    EXPECT_EQ(report["findings"][0]["location"]["line"], 20);
    EXPECT_TRUE(report["kernels"][0]["dram_bytes"].is_number()) << report["not_checked"].dump();
    return report;
  }
};

TEST_F(Window, ByTimeIsReportedWhileTheJobGoesOn) {
  run_job("--after 3s --for 300ms -o 1.json", "plain", "await 1.json");
  const nlohmann::json window = expect_diagnosed("1.json")["program"]["window"];
  EXPECT_GE(window["after_seconds"], 2.9);
  EXPECT_GE(window["seconds"], 0.3);
}

TEST_F(Window, CanBeAskedForAgainFromAnotherShell) {
  for (const char* mode : {"plain", "graph"}) {
    SCOPED_TRACE(mode);
    run_job("--wait", mode,
            "await ready; for i in 1 2; do bwprobe diagnose --job tmp/* --for 300ms -o $i.json "
            "--save $i.bwprobe; done");
    expect_diagnosed("1.json");
    expect_diagnosed("2.json");
    const Capture second = load_capture(path("2.bwprobe"));
    std::set<std::uint32_t> correlations;
    for (const KernelRun& run : second.processes.at(0).kernels)
      correlations.insert(run.correlation);
    EXPECT_EQ(correlations.size(), second.processes[0].kernels.size());
  }
}

TEST_F(Window, HoldsJustWhatTheProgramMarks) {
  for (const auto& [flag, mode] :
       {std::pair("--window", "profiler"), {"--window-range epoch", "range"}}) {
    SCOPED_TRACE(mode);
    run_job(fmt::format("{} -o 1.json", flag), mode, "await 1.json");
    EXPECT_EQ(expect_diagnosed("1.json")["kernels"][0]["launches"], 50);
  }
}

TEST_F(Window, LetsTheJobGoOnIfWhoeverAskedIsKilled) {
  run_job("--wait", "plain",
          "await ready; timeout -s KILL 1 bwprobe diagnose --job tmp/* --for 1h; bwprobe diagnose "
          "--job tmp/* --for 300ms -o 1.json");
  expect_diagnosed("1.json");
}

}  // namespace
}  // namespace bwprobe::test
