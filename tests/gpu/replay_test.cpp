#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "tests/gpu/on_gpu.h"

namespace bwprobe::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::StartsWith;

class Replay : public OnGpu {
 protected:
  [[nodiscard]] static std::string snapshot_command(const std::string& kernel,
                                                    const char* program = "replayed") {
    return fmt::format("bwprobe snapshot -q -o s.snapshot -- '{}' {}", helper_path(program),
                       kernel);
  }

  void save(const std::string& kernel, const char* program = "replayed") const {
    const Result result = shell(snapshot_command(kernel, program));
    ASSERT_EQ(result.status, 0) << kernel << ": " << result.errors;
  }

  void compile_edits(const std::string& kind) const {
    ASSERT_EQ(shell(fmt::format("nvcc -{0} -arch=native -o edits.{0} {1}", kind, kEdits)).status,
              0);
  }

  // The report comes on one line.
  [[nodiscard]] std::string replay(const std::string& flags, int status) const {
    const Result result = shell("bwprobe replay -q s.snapshot " + flags +
                                " >report; status=$?; tr -s ' \\n' ' ' <report; exit $status");
    EXPECT_EQ(result.status, status) << flags << ": " << result.out << result.errors;
    return result.out;
  }

  // Of each of these kernels in the edits, by its name.
  [[nodiscard]] std::map<std::string, nlohmann::json> sweep(const std::vector<std::string>& entries,
                                                            int status,
                                                            const std::string& flags = "") const {
    const auto report =
        nlohmann::json::parse(replay(fmt::format("--format json --with {} --entry '{}' {}", kEdits,
                                                 fmt::join(entries, "' --entry '"), flags),
                                     status));
    std::map<std::string, nlohmann::json> candidates;
    for (const nlohmann::json& one : report.at("candidates")) candidates[one.at("label")] = one;
    return candidates;
  }

  static constexpr const char* kEdits = "\"$SOURCE/tests/gpu/replayed_edits.cu\"";
  const std::string timed_ = "--collect timeline ";
  const std::string edit_ = timed_ + "--with edits.cubin --entry ";
};

TEST_F(Replay, EveryKindOfMemoryAndLaunchGivesTheSameOutput) {
  for (const char* kernel :
       {"in_place", "chase", "in_two_phases", "from_host", "managed", "pooled"}) {
    // Saving has checked the launch. This runs it again and again.
    save(kernel);
    EXPECT_THAT(replay(timed_, 0), StartsWith("Same output. The launch takes")) << kernel;
  }
  EXPECT_EQ(shell("stat -c %a s.snapshot").out, "600\n");
}

TEST_F(Replay, ClustersAndTensorMapsGiveTheSameOutput) {
  if (shell(fmt::format("'{}'", helper_path("hopper_launches"))).status == 77)
    GTEST_SKIP() << "this GPU has neither";
  save("swap_in_cluster", "hopper_launches");
  EXPECT_THAT(replay(timed_, 0), StartsWith("Same output."));
  save("store_through_map", "hopper_launches");
  EXPECT_THAT(replay(timed_, 0), StartsWith("Same output."));
  // The buffer holds the last launch's values, so only other data shows a missing store.
  EXPECT_THAT(replay(timed_ + "--block 128", 1), HasSubstr("differs in"));
  EXPECT_THAT(replay(timed_ + "--grid 512", 1), HasSubstr("on other data"));
}

TEST_F(Replay, ARightEditIsMeasuredAndDiagnosed) {
  save("scale");
  EXPECT_THAT(replay(fmt::format("--source --grid 4096 --with {}", kEdits), 0),
              AllOf(ContainsRegex("^Same output. The edit is [0-9.]+x faster"),
                    HasSubstr("fixed warning[small-grid]"), HasSubstr("Source of scale")));
  compile_edits("ptx");
  EXPECT_THAT(replay(timed_ + "--with edits.ptx --format json", 0),
              HasSubstr(R"("same_output": true)"));
}

TEST_F(Replay, AWrongEditIsCaughtAndABrokenOneGetsOneMessage) {
  save("scale");
  compile_edits("cubin");
  EXPECT_THAT(replay(edit_ + "one_wrong", 1),
              AllOf(HasSubstr("differs in 1 value."), HasSubstr("byte 4000 of parameter 2: 7,")));
  EXPECT_THAT(replay(edit_ + "rounds_otherwise", 1), HasSubstr("Accept it with --tolerance f32="));
  EXPECT_THAT(replay(edit_ + "rounds_otherwise --tolerance f32=1e-6", 0),
              HasSubstr("within the tolerance"));

  const std::string command = "bwprobe replay -q s.snapshot ";
  expect_refusal(command + edit_ + "faults", 3, "touches memory that the original does not");
  expect_refusal(command + edit_ + "hangs --timeout 0.5", 3, "did not end in 500 ms");
  expect_refusal(command + edit_ + "other_parameters", 2, "sizes are (8, 8), not (8, 8, 4)");
  expect_refusal(command + "--block 2048", 2, "cannot be launched as");
  expect_refusal("echo nonsense >bad.ptx; " + command + "--with bad.ptx", 2, "does not assemble");
  EXPECT_THAT(shell("echo nonsense >bad.cu; " + command + "--with bad.cu --format json").out,
              AllOf(HasSubstr(R"("kind": "compile-error")"), HasSubstr("bad.cu(1): error")));
  EXPECT_THAT(replay(edit_ + "faults --format json", 3), HasSubstr(R"("kind": "edit-failed")"));
  expect_refusal(
      "printf 12345678 | dd of=s.snapshot bs=1 seek=$(($(stat -c %s s.snapshot) - 9)) "
      "conv=notrunc status=none; " +
          command,
      2, "is damaged");
}

TEST_F(Replay, AnEditIsJudgedByItsAccessesAndOneThatFaultsCostsOnlyItself) {
  save("scale");
  auto found = sweep(
      {"faults", "skips_last", "writes_past_end", "writes_input_back", "reads_past_end", "scale"},
      0);
  EXPECT_EQ(found["faults"]["verdict"], "failed");
  EXPECT_EQ(found["skips_last"]["check"]["missing_writes"]["bytes"], 4);
  EXPECT_EQ(found["writes_past_end"]["check"]["stray_writes"]["first"],
            "byte 17177216 of parameter 2");
  EXPECT_EQ(found["writes_input_back"]["summary"], "The edit writes where the original does not");
  EXPECT_EQ(found["reads_past_end"]["summary"], "The edit goes out of bounds");
  EXPECT_EQ(found["scale"]["verdict"], "same");
}

TEST_F(Replay, ALaunchThatChangesNothingIsCheckedOnOtherData) {
  save("floored");
  auto found = sweep({"floors_nothing", "floors_lower", "floors_only_the_low"}, 0);
  EXPECT_EQ(found["floors_nothing"]["summary"], "The edit leaves out stores of the original");
  EXPECT_THAT(found["floors_lower"]["summary"].dump(), HasSubstr("on other data"));
  EXPECT_EQ(found["floors_only_the_low"]["verdict"], "same");
  save("finds_nothing");
  EXPECT_THAT(replay(timed_ + "--grid 1", 3), StartsWith("Nothing was proved"));
}

TEST_F(Replay, UniformInputHidesNoWrongPlaceAndLuckNoRace) {
  save("reversed");
  auto found = sweep({"not_reversed", "reversed<1>", "reversed<1, true>", "reversed_in_warps<true>",
                      "reversed_in_warps<false>"},
                     0);
  EXPECT_THAT(found["not_reversed"]["summary"].dump(), HasSubstr("on other data"));
  EXPECT_EQ(found["reversed<1>"]["verdict"], "same");
  EXPECT_EQ(found["reversed<1, true>"]["check"]["race"], "between-warps");
  EXPECT_EQ(found["reversed_in_warps<true>"]["verdict"], "same");
  EXPECT_EQ(found["reversed_in_warps<false>"]["check"]["race"], "in-warp");
  // With no --entry, the saved instance is made.
  EXPECT_THAT(replay(fmt::format("{}--with {}", timed_, kEdits), 0),
              HasSubstr("after: reversed<0, false>"));
}

TEST_F(Replay, AToleranceCoversTheFloatsOfAStructAndNotItsIntegers) {
  save("score");
  auto found = sweep({"score_rounded<0>", "score_rounded<1>"}, 0, "--tolerance f32=1e-2,1");
  EXPECT_EQ(found["score_rounded<0>"]["summary"], "Same output, within the tolerance");
  EXPECT_EQ(found["score_rounded<1>"]["summary"], "The output differs in 512 values");
  EXPECT_EQ(found["score_rounded<1>"]["check"]["passing_tolerances"].size(), 0);
}

TEST_F(Replay, AToleranceHidesNoOverflowAndAMaskNoError) {
  save("masked_shares");
  auto found = sweep({"masked_shares<0>", "masked_shares<1>", "masked_shares<2>"}, 0,
                     "--tolerance f32=1e-5");
  EXPECT_EQ(found["masked_shares<0>"]["verdict"], "same");
  EXPECT_THAT(found["masked_shares<1>"]["summary"].dump(), HasSubstr("on other data"));
  EXPECT_GT(found["masked_shares<2>"]["check"]["differences"][0]["largest_error_against_size"],
            1e-3);
}

TEST_F(Replay, AnOutputInTheOrderOfAtomicsProvesNothing) {
  save("compact");
  EXPECT_THAT(replay(timed_ + "--block 128 --grid 32768", 3),
              HasSubstr("gives other results each time"));
}

TEST_F(Replay, ASweepIsRankedAndAnEditMayTakeOtherNumbers) {
  save("scale");
  EXPECT_THAT(replay(fmt::format("--with {} --entry scale_by --param 4=3,2.5 -D N=16,4096 --grid N",
                                 kEdits),
                     0),
              StartsWith("2 of 4 candidates have the same output. The best is N=4096 param 4=3: "));
  expect_refusal("echo '#define N 3' >own.cu; bwprobe replay -q s.snapshot --with own.cu -D N=1,2",
                 2, "-D N has no effect");
  save("partial_sums");
  EXPECT_THAT(replay(timed_ + "--grid 1024 --sum 2 --tolerance f32=1e-4", 0),
              StartsWith("Same output"));
  EXPECT_THAT(replay(timed_ + "--grid 1024 --sum 2 --tolerance f32=1e-4 --param 3=4190000", 1),
              HasSubstr("The sum of parameter 2"));
}

TEST_F(Replay, ATritonKernelIsCompiledFromItsFileWhichDoesNotRun) {
  if (shell("python3 -c 'import torch, triton'").status != 0) GTEST_SKIP() << "no Triton";
  const std::string script = "\"$SOURCE/tests/gpu/replayed_triton.py\"";
  ASSERT_EQ(shell("bwprobe snapshot -q --kernel shifted -o s.snapshot -- python3 " + script).status,
            0);
  EXPECT_THAT(
      replay("--with " + script + " -D BLOCK=128,2048 -D num_warps=4,8 --grid 16777216/BLOCK", 0),
      AllOf(StartsWith("4 of 4 candidates have the same output. The best is BLOCK=2048"),
            Not(HasSubstr("the program ran"))));
  EXPECT_THAT(replay("--format json --with " + script, 2), HasSubstr("give -D BLOCK=VALUE"));
}

TEST_F(Replay, ADiagnosisKeepsTheLaunchOfItsFinding) {
  const Result result =
      shell(fmt::format("bwprobe diagnose --verify --snapshots kept -- '{}' partial_sums && mv "
                        "kept/partial_sums.snapshot s.snapshot",
                        helper_path("replayed")));
  EXPECT_THAT(result.out, HasSubstr("try:  bwprobe replay kept/partial_sums.snapshot --with "));
  EXPECT_THAT(replay(timed_, 0), StartsWith("Same output."));
}

TEST_F(Replay, VerifyFindsTheRightGridAndALargerBlock) {
  const auto verified = [&](const char* kernel) {
    return shell(fmt::format("bwprobe diagnose --verify -- '{}' {} | tr -s ' \\n' ' '",
                             helper_path("replayed"), kernel))
        .out;
  };
  EXPECT_THAT(verified("floored"), HasSubstr("with <<<16384, 256>>> the output is the same, and"));
  EXPECT_THAT(verified("row_sums"),
              HasSubstr("with <<<64, 1024>>> the output is the same but for rounding"));
}

TEST_F(Replay, VariablesAreSavedAndAnEditKeepsItsOwnConstants) {
  save("with_variables");
  compile_edits("cubin");
  EXPECT_THAT(replay(edit_ + "with_variables", 1),
              AllOf(HasSubstr("differs in 1024 values"), HasSubstr("parameter 2: 6,")));
  EXPECT_THAT(replay(edit_ + "sets_flag", 1), AllOf(HasSubstr("writes where the original does not"),
                                                    HasSubstr("byte 0 of g_errors")));
}

TEST_F(Replay, FloatAtomicsDifferFromThemselves) {
  save("atomic_sum");
  EXPECT_THAT(replay(timed_, 1), HasSubstr("the original also differs from itself"));
  EXPECT_THAT(replay(timed_ + "--tolerance f32=1e-3", 0), HasSubstr("within the tolerance"));
}

TEST_F(Replay, WhatCannotBeReplayedIsNotSaved) {
  expect_refusal(snapshot_command("textured"), 3, "uses a texture");
  expect_refusal(snapshot_command("through_stored_pointer"), 3, "something that was not saved");
  EXPECT_EQ(shell("ls").out, "");
}

TEST_F(Replay, VerifyMeasuresLargerBlocksAndLessSharedMemory) {
  for (const char* entry : {"scale/small-blocks", "shared-memory-hog/broken"}) {
    EXPECT_THAT(shell(fmt::format("bwprobe gallery --verify {} | tr -s ' \\n' ' '", entry)).out,
                ContainsRegex("the output is the same, and the measured gain is [0-9.]+x"))
        << entry;
  }
}

TEST_F(Replay, VerifyMeasuresALargerGridUnlessTheOutputDependsOnIt) {
  EXPECT_THAT(shell("bwprobe gallery --verify small-grid/broken | tr -s ' \\n' ' '").out,
              ContainsRegex("the output is the same, and the measured gain is [0-9.]+x"));
  EXPECT_THAT(shell(fmt::format("bwprobe diagnose --verify -- '{}' partial_sums | tr -s ' \\n' ' '",
                                helper_path("replayed")))
                  .out,
              AllOf(HasSubstr("[small-grid]"), HasSubstr("the output differs in"),
                    HasSubstr("so this needs an edit")));
}

}  // namespace
}  // namespace bwprobe::test
