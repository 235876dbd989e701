#include "capture/capture_file.h"
#include "tests/support/command.h"

namespace bwprobe::test {
namespace {

using Cli = CommandTest;

constexpr bool kHasCuda = BWPROBE_HAS_CUDA;

const std::string kDiagnoseBad =
    R"(bwprobe diagnose "$SOURCE/tests/captures/cases/signal_energy.bad.bwprobe" )";

TEST_F(Cli, DiagnosesACaptureAndGatesOnRequest) {
  const Result result = shell(kDiagnoseBad);
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, HasSubstr("warning[uncoalesced-row-per-thread]"));
  EXPECT_EQ(shell(kDiagnoseBad + "--fail-on warning").status, 1);
  EXPECT_EQ(shell(kDiagnoseBad + "--fail-on error").status, 0);
}

TEST_F(Cli, TakesTheFormatFromTheExtension) {
  EXPECT_EQ(shell(kDiagnoseBad + "-o 'a b.MD' && head -c 10 'a b.MD'").out, "## bwprobe");
  EXPECT_EQ(shell(kDiagnoseBad + "-o a.json && head -c 1 a.json").out, "{");
  EXPECT_EQ(shell(kDiagnoseBad + "-o - --format json | head -c 1").out, "{");
}

TEST_F(Cli, ColoursOnlyATerminalAndObeysNoColor) {
  const auto on_terminal = [&](const std::string& setting) {
    return shell(fmt::format(
                     "export SOURCE; env -u NO_COLOR TERM=xterm {} script -qec '{}' /dev/null",
                     setting, kDiagnoseBad))
        .out;
  };
  if (shell("command -v script").status != 0) GTEST_SKIP() << "needs script, from util-linux";
  EXPECT_THAT(on_terminal(""), HasSubstr("\x1b["));
  EXPECT_THAT(on_terminal("NO_COLOR=1"),
              ::testing::AllOf(HasSubstr("warning["), Not(HasSubstr("\x1b"))));
}

TEST_F(Cli, HelpsAndExplains) {
  EXPECT_THAT(shell("bwprobe --help").out,
              ::testing::AllOf(HasSubstr("The program runs once"), HasSubstr("Examples:")));
  EXPECT_THAT(shell("bwprobe diagnose --help").out, HasSubstr("--kill-after"));
  EXPECT_EQ(shell("bwprobe help compare").out, shell("bwprobe compare --help").out);
  EXPECT_THAT(shell("bwprobe --version").out, ::testing::StartsWith("bwprobe 0."));
  EXPECT_THAT(shell("bwprobe explain").out, HasSubstr("tail-wave"));
  EXPECT_THAT(shell("bwprobe explain tail-wave").out, ::testing::StartsWith("# tail-wave\n"));
}

TEST_F(Cli, PassesNoGateOnKernelsThatWereNotChecked) {
  const std::string unchecked = "\"$SOURCE/tests/captures/features/less-work-later.bwprobe\" ";
  EXPECT_EQ(shell("bwprobe diagnose " + unchecked).status, 0);
  EXPECT_THAT(shell("bwprobe compare " + unchecked + unchecked).out,
              HasSubstr("no findings in what could be checked"));
  for (const std::string& command :
       {"diagnose " + unchecked, fmt::format("compare {0}{0}", unchecked)}) {
    const Result result = shell(fmt::format("bwprobe {} --fail-on error", command));
    EXPECT_EQ(result.status, 3) << command;
    EXPECT_THAT(result.errors, HasSubstr("cannot pass what was not checked")) << command;
    EXPECT_THAT(result.errors, HasSubstr("did other work when they were sampled")) << command;
    EXPECT_NE(result.out, "") << command;
  }
}

TEST_F(Cli, PassesNoGateOnACutCaptureOrOnUnrelatedPrograms) {
  const std::string whole = "\"$SOURCE/tests/captures/models/llama_train.bad.bwprobe\"";
  ASSERT_EQ(shell(fmt::format("head -c 240000 {} > cut.bwprobe", whole)).status, 0);
  EXPECT_THAT(shell("bwprobe diagnose cut.bwprobe --format json").out, HasSubstr("incomplete"));
  for (const std::string& command :
       {std::string("diagnose cut.bwprobe"), fmt::format("compare {} cut.bwprobe", whole),
        fmt::format("compare cut.bwprobe {}", whole)}) {
    const Result result = shell(fmt::format("bwprobe {} --fail-on error", command));
    EXPECT_EQ(result.status, 3) << command;
    EXPECT_THAT(result.errors, HasSubstr("cut short")) << command;
    EXPECT_THAT(result.out, Not(HasSubstr("Fixed"))) << command;
    EXPECT_THAT(result.out, Not(HasSubstr("more-bytes-moved"))) << command;
  }
  const Result cut_baseline = shell(
      "cp \"$SOURCE/tests/captures/reported_host/meter_billing.bad.bwprobe\" whole && "
      "head -c -3 whole > cut && bwprobe compare cut whole --fail-on error");
  EXPECT_EQ(cut_baseline.status, 3);
  EXPECT_THAT(cut_baseline.out, HasSubstr("1 not rechecked finding"));
  const Result unrelated = shell(
      "cd \"$SOURCE/tests/captures\" && bwprobe compare cases/signal_energy.good.bwprobe "
      "pairs/plate_heat.good.bwprobe --fail-on warning");
  EXPECT_EQ(unrelated.status, 3);
  EXPECT_THAT(unrelated.errors, HasSubstr("--pair"));
}

TEST_F(Cli, RefusesBadUsageAndInput) {
  expect_refusal("bwprobe diagnose", 2, "give a program after --");
  expect_refusal("bwprobe diagnose -- ./missing", 2, "cannot run ./missing: no such file");
  expect_refusal("bwprobe diagnose -- /tmp/", 2, "it is a directory");
  expect_refusal("cp /bin/true mine && bwprobe diagnose -- mine", 2, "did you mean ./mine?");
  expect_refusal("bwprobe diagnose /bin/true", 2,
                 "is not a bwprobe capture; to record a program, put -- before it");
  expect_refusal("bwprobe diagnose missing.cu", 2, "cannot read missing.cu");
  expect_refusal(R"(printf 'BWPROBE\n\011\0\0\0' > new && bwprobe diagnose new)", 2,
                 "has capture format 9");
  expect_refusal("bwprobe diagnose --collect counter -- true", 2, "counter");
  expect_refusal("bwprobe explain conflict", 2, "did you mean bank-conflict?");
  expect_refusal(kDiagnoseBad + "--kill-after 5", 2, "are for recording");
  expect_refusal(kDiagnoseBad + "--format md", 2, "; see bwprobe --help\n");
  expect_refusal(kDiagnoseBad + "--kernel '('", 2, "not a regular expression");
  expect_refusal(kDiagnoseBad + "--kernel nothing", 2, "no kernel's name matches");
  expect_refusal(kDiagnoseBad + "--range nothing", 2, "the program has no ranges");
  expect_refusal(kDiagnoseBad + "-o no/such/report.md", 2, "cannot write no/such/report.md");
}

TEST_F(Cli, SaysWhyNothingWasRecordedAndLeavesNothingBehind) {
  if (!kHasCuda)
    return expect_refusal("bwprobe diagnose -- true", 3, "built without the CUDA Toolkit");
  const std::string with_driver =
      "TMPDIR=$PWD LD_LIBRARY_PATH='" + helper_path("fake_driver") + "' bwprobe diagnose -- ";
  expect_refusal(with_driver + "true", 3, "true made no CUDA call");
  expect_refusal(with_driver + "sh -c 'exit 5'", 3,
                 "exited with status 5 before it gave the GPU any work");
  expect_refusal("FAKE_DRIVER_HAS_NO_GPU=1 " + with_driver + "false", 3,
                 "no GPU: the NVIDIA driver answers CUDA_ERROR_NO_DEVICE");
  expect_refusal(
      "mkdir 'a b'; cd 'a b'; " + with_driver + "true; status=$?; rmdir \"$PWD\"; exit $status", 3,
      "true made no CUDA call");
  expect_refusal("bwprobe gallery --list -o run.bwprobe", 2, "use --save");
  expect_refusal("bwprobe gallery --list nothing", 2, "the gallery has no nothing");
  expect_refusal("CUDA_VISIBLE_DEVICES= bwprobe gallery --run-only", 3, "GPU");
  EXPECT_EQ(shell("ls -A").out, "");
}

TEST_F(Cli, WithAnOldDriverRunsTheProgramAndSaysWhichDriverItNeeds) {
  if (!kHasCuda) GTEST_SKIP() << "built without the CUDA Toolkit";
  const Result result = shell(
      "FAKE_DRIVER_IS_OLD=1 LD_LIBRARY_PATH='" + helper_path("fake_driver") +
      R"sh(' bwprobe diagnose -- python3 -c "import ctypes; print('got', ctypes.CDLL('libcuda.so.1').cuInit(0))")sh");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out, HasSubstr("got 0"));
  EXPECT_THAT(result.errors, HasSubstr("the driver is for CUDA 12.2, and recording needs one for"));
  EXPECT_THAT(result.errors, HasSubstr("update it to"));
}

TEST_F(Cli, RefusesAWindowThatCannotBeMeant) {
  expect_refusal("bwprobe diagnose --job somewhere", 2, "--for 1s");
  expect_refusal("bwprobe diagnose --job somewhere --for 1s -- true", 2, "give no program");
  expect_refusal("bwprobe diagnose --for soon -- true", 2, "soon");
  if (kHasCuda) expect_refusal("bwprobe diagnose --job somewhere --for 1s", 2, "somewhere");
}

TEST_F(Cli, WithAKernelSelectedSaysWhatItLeftOutAndGatesOnNothingElse) {
  const Result result = shell(
      R"(bwprobe diagnose "$SOURCE/tests/captures/gallery.bwprobe" --kernel transform_one_tile --fail-on error)");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, HasSubstr("only the kernels that match --kernel"));
  EXPECT_EQ(
      shell(
          R"(bwprobe diagnose "$SOURCE/tests/captures/cases/table_bias.bad.bwprobe" --kernel . --fail-on error)")
          .status,
      1);
}

TEST_F(Cli, KeepsAnEarlyQueryOfTheSelectedKernel) {
  EXPECT_EQ(
      shell(
          R"(bwprobe diagnose "$SOURCE/tests/captures/programs/elapsed_too_early.bwprobe" --kernel . --fail-on error)")
          .status,
      1);
}

TEST_F(Cli, NeedsASelectedKernelInOnlyOneOfSeveralCaptures) {
  EXPECT_THAT(shell(kDiagnoseBad +
                    R"("$SOURCE/tests/captures/cases/depth_fuse.good.bwprobe" --kernel energy)")
                  .out,
              HasSubstr("1 warning"));
}

TEST_F(Cli, ReportsARankThatCrashedBeforeTheSelectedKernel) {
  Capture crashed = recorded_capture("cases/depth_fuse.good");
  crashed.recording.status = 1;
  const TempDirectory directory;
  OutputFile file(directory.path() / "crashed");
  save_capture(crashed, file);
  EXPECT_EQ(
      shell(fmt::format("{} {}/crashed --kernel energy", kDiagnoseBad, directory.path().string()))
          .status,
      3);
}

TEST_F(Cli, TellsAGraphsLaunchesFromTheOthers) {
  EXPECT_THAT(
      shell(R"(bwprobe diagnose "$SOURCE/tests/captures/programs/graph_replay.bwprobe")").out,
      HasSubstr(">>> (graph)"));
}

TEST_F(Cli, LetsNoTwoRanksWriteOneReport) {
  expect_refusal("RANK=1 WORLD_SIZE=2 bwprobe diagnose -o report.json -- true", 2,
                 "put %r in the name");
}

}  // namespace
}  // namespace bwprobe::test
