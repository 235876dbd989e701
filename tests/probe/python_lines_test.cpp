#include <filesystem>
#include <sstream>

#include "capture/files.h"
#include "probe/launcher/symbolize.h"
#include "probe/launcher/temp_directory.h"
#include "tests/support/command.h"
#include "tests/support/guest_run.h"

namespace bwprobe::test {
namespace {

// ctypes lets go of the interpreter's lock for the call, as the frameworks do.
constexpr const char* kFramework = R"(import ctypes
call_cuda = ctypes.CDLL(None)._ZN7bwprobe5guest14cuda_call_siteEm
class Module:
    def __call__(self):
        return self.forward()
class Linear(Module):
    def forward(self):
        return call_cuda(0)
)";
constexpr const char* kModels = R"(import torch
class Base(torch.Module):
    def forward(self):
        captures_self = lambda: self
        return torch.Linear()()
class Block(Base):
    pass
)";
constexpr const char* kScript = R"(import os, sys, threading
sys.path.append(os.path.dirname(__file__) + "/lib/python3/site-packages")
import models, torch
def step(batch):
    return models.Block()()
def steps():
    yield step(1)
sites = [next(steps()) for _ in range(100)]
other = threading.Thread(target=lambda: sites.append(torch.call_cuda(0)))
other.start(); other.join()
print(sys.version_info.minor, len(set(sites)), sites[0], sites[-1])
)";

// $PYTHON_WITH_NVTX names an interpreter that has NVIDIA's nvtx package.
TEST(PythonRanges, ReachTheGuest) {
  const char* python = std::getenv("PYTHON_WITH_NVTX");
  if (python == nullptr) GTEST_SKIP() << "PYTHON_WITH_NVTX is not set";
  Capture capture;
  ASSERT_TRUE(
      run_with_guest(
          {.command = {python, "-Bc", "import bwprobe\nwith bwprobe.range('step \u00e4'): pass"},
           .environment = {{"PYTHONPATH", source_path("python")}}},
          capture)
          .succeeded());
  const std::vector<RangeMark>& marks = capture.processes.at(0).range_marks;
  ASSERT_EQ(marks.size(), 2);
  EXPECT_EQ(marks[0].domain + '/' + marks[0].name, "bwprobe/step \u00e4");
  EXPECT_EQ(marks[1].kind, MarkKind::kPop);
}

// $PYTHONS may name several interpreters, between spaces.
TEST(PythonLines, AreReadWithoutTheInterpretersLock) {
  const TempDirectory directory;
  const std::filesystem::path packages = directory.path() / "lib/python3/site-packages";
  const std::filesystem::path script = directory.path() / "tr\u00e4ining.py";
  std::filesystem::create_directories(packages / "torch");
  write_file(packages / "torch/__init__.py", kFramework);
  write_file(packages / "models.py", kModels);
  write_file(script, kScript);
  const char* named = std::getenv("PYTHONS");
  std::istringstream pythons(named != nullptr ? named : "python3");
  for (std::string python; pythons >> python;) {
    SCOPED_TRACE(python);
    Capture capture;
    std::stringstream output;
    ASSERT_TRUE(run_with_guest({.command = {python, script},
                                .on_output = [&](int, std::string_view text) { output << text; }},
                               capture)
                    .succeeded())
        << output.str();
    symbolize_sites(capture);
    int minor_version = 0;
    std::size_t distinct = 0;
    std::size_t in_model = 0;
    std::size_t in_thread = 0;
    output >> minor_version >> distinct >> in_model >> in_thread;
    if (minor_version < 10) GTEST_SKIP() << "Python is older than 3.10";
    // The interpreter may move an instruction's place once, when it specializes it.
    EXPECT_LE(distinct, 6);
    // A version manager's script may have started the interpreter.
    const auto process = std::ranges::find_if(capture.processes, [](const Process& one) {
      return std::ranges::count(one.sites, "Linear", &Site::layer) > 0;
    });
    ASSERT_NE(process, capture.processes.end());
    const Site& site = process->sites.at(in_model);
    ASSERT_GE(site.frames.size(), 3);
    EXPECT_EQ(site.frames[0], (Location{script, 5, "step"}));
    EXPECT_EQ(site.frames[1].line, 7);
    EXPECT_EQ(site.frames[2].line, 8);
    EXPECT_EQ(site.model, (Location{packages / "models.py", 5, "forward"}));
    // In 3.10, a closure takes `self` out of its place.
    EXPECT_EQ(site.module, minor_version == 10 ? "" : "Block");
    EXPECT_EQ(site.layer, "Linear");
    const Site& other = process->sites.at(in_thread);
    EXPECT_EQ(other.frames.at(0).line, 9);
    EXPECT_EQ(other.module, "");
  }
}

}  // namespace
}  // namespace bwprobe::test
