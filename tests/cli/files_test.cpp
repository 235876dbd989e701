// What the command line does to the user's files, and how it answers a slip.

#include <nlohmann/json.hpp>

#include "capture/capture_file.h"
#include "tests/support/command.h"

namespace bwprobe::test {
namespace {

using ::testing::AllOf;

class CliWithCapture : public CommandTest {
 protected:
  void SetUp() override {
    std::filesystem::copy(recorded_path("cases/signal_energy.bad"), path("run"));
  }
};

TEST_F(CliWithCapture, NeverReplacesAnInput) {
  static_cast<void>(shell("ln -s run soft; ln run hard; echo 'exit 0' >script"));
  for (const std::string output : {"run", "./run", "soft", "hard"}) {
    expect_refusal("bwprobe diagnose run -o " + output, 2, "would replace the input run");
    expect_refusal("bwprobe compare run run -o " + output, 2, "would replace the input run");
  }
  expect_refusal("bwprobe record -o script -- sh script", 2, "would replace the input script");
  expect_refusal("bwprobe diagnose -o out --save ./out -- true", 2, "cannot both be");
  EXPECT_EQ(read_file(path("run")), read_file(recorded_path("cases/signal_energy.bad")));
}

TEST_F(CliWithCapture, AppendsWhereTheShellDoes) {
  for (const std::string redirect :
       {"/dev/stdout >>log", "/dev/stderr 2>>log", "/dev/fd/5 5>>log"}) {
    EXPECT_THAT(shell("echo old >log; bwprobe diagnose run -o " + redirect + "; cat log").out,
                AllOf(::testing::StartsWith("old\n"), HasSubstr("warning[")));
  }
}

TEST_F(CliWithCapture, SharesTheShellsPlaceInAFile) {
  EXPECT_EQ(shell("(bwprobe diagnose run -o /dev/stdout; echo end) >log; cat log").out,
            shell("bwprobe diagnose run").out + "end\n");
}

TEST_F(CliWithCapture, WritesThroughALinkToNothing) {
  EXPECT_EQ(shell("ln -s new link; bwprobe diagnose run -o link; test -L link -a -s new").status,
            0);
}

TEST_F(CliWithCapture, KeepsAFilesModeAndRefusesAReadOnlyOne) {
  EXPECT_EQ(shell("touch a; chmod 600 a; bwprobe diagnose run -o a; stat -c %a a").out, "600\n");
  expect_refusal("echo old >b; chmod 444 b; bwprobe diagnose run -o b", 2, "Permission denied");
  EXPECT_EQ(read_file(path("b")), "old\n");
}

TEST_F(CliWithCapture, LeavesNothingBehindAtALimitOnFileSize) {
  expect_refusal("ulimit -f 1; bwprobe diagnose run -o a.html", 2, "File too large");
  EXPECT_EQ(shell("ls").out, "run\n");
}

TEST_F(CliWithCapture, SaysWhenMemoryRunsOut) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer reserves more than any limit allows";
#endif
  Program program;
  program.launch({}, 400'000);
  OutputFile file(path("large"));
  save_capture(program.capture(), file);
  expect_refusal("ulimit -v 60000; bwprobe diagnose large", 2, "out of memory");
}

TEST_F(CliWithCapture, RefusesCapturesThatWereJoined) {
  expect_refusal("cat run run >both; bwprobe diagnose both", 2, "more than one capture");
}

TEST_F(CliWithCapture, SelectsAKernelByTheNameThatIsShown) {
  EXPECT_THAT(shell("bwprobe diagnose run --kernel '^energyA$'").out, HasSubstr("warning["));
  expect_refusal("bwprobe diagnose run --kernel '^energy$'", 2, "most time: energyA");
}

TEST_F(CliWithCapture, SaysWhatWasProbablyMeant) {
  expect_refusal("bwprobe diagnose python3 train.py", 2, "bwprobe diagnose -- python3 train.py");
  expect_refusal("bwprobe diagnoze run", 2, "did you mean diagnose?");
  expect_refusal("bwprobe run.bwprobe", 2, "try: bwprobe diagnose run.bwprobe");
  expect_refusal("bwprobe diagnose run --formt=json", 2,
                 "no option --formt; did you mean --format?");
  expect_refusal("bwprobe diagnose run --size 4", 2, "there is no option --size; see");
  expect_refusal("bwprobe diagnose run --sourc", 2, "did you mean --source?");
  expect_refusal("bwprobe comp run run", 2, "did you mean compare?");
  expect_refusal("bwprobe explain tail-wafe", 2, "did you mean tail-wave?");
}

TEST_F(CliWithCapture, TakesATimeoutWithAUnit) {
  for (const std::string bad : {"nan", "inf", "0", "5x", "s"})
    expect_refusal("bwprobe diagnose --timeout " + bad + " -- true", 2, "is not a time");
  expect_refusal("bwprobe diagnose --timeout 5s run", 2, "are for recording");
}

TEST_F(CliWithCapture, MentionsAnIgnoreThatMatchesNothing) {
  EXPECT_EQ(shell("bwprobe diagnose run --ignore uncoalesced-row-per-thread").errors, "");
  for (const std::string command : {"diagnose run", "compare run run"}) {
    EXPECT_EQ(shell("bwprobe " + command + " --ignore tail-wave:k").errors,
              "bwprobe: --ignore tail-wave:k matches no finding\n");
  }
}

TEST_F(CliWithCapture, FitsItsTablesToTheTerminal) {
  for (const int width : {50, 80}) {
    const std::string command =
        fmt::format("COLUMNS={} bwprobe diagnose run | sed '/^warning/,$d'", width);
    EXPECT_THAT(shell(command).out, AllOf(HasSubstr("occupancy"), HasSubstr("row-per-thread")));
    EXPECT_LE(std::stoi(shell(command + " | wc -L").out), width);
  }
}

TEST_F(CliWithCapture, WritesSarifThatGitHubTakes) {
  Capture capture = load_capture(path("run"));
  capture.recording.status = 1;
  OutputFile file(path("failed"));
  save_capture(capture, file);
  const auto run = nlohmann::json::parse(
      shell("bwprobe diagnose failed --format sarif --ignore uncoalesced-row-per-thread")
          .out)["runs"][0];
  EXPECT_EQ(run["invocations"][0]["executionSuccessful"], true);
  EXPECT_THAT(run["invocations"][0].dump(), HasSubstr("exited with status 1"));
  EXPECT_EQ(run["results"][0]["level"], "note");
}

}  // namespace
}  // namespace bwprobe::test
