#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis failing_with(const LaunchFailure& failure) {
  Program program;
  program.fail_launch(failure);
  return program.diagnose();
}

TEST(LaunchFailed, NamesTheLimitAndThatARecordedProgramNeverChecked) {
  const Diagnosis bad = recorded("cases/table_bias.bad");
  ASSERT_EQ(said(bad), "error[launch-failed]");
  EXPECT_THAT(evidence(bad),
              HasSubstr("grid.y is 120000, and the limit is 65535. The program never called"));
  EXPECT_FALSE(bad.numbers.at(0).is_correct);
  EXPECT_EQ(said(recorded("cases/table_bias.good")), "");
}

TEST(LaunchFailed, TellsTheLimitsApart) {
  EXPECT_THAT(evidence(failing_with({.block = {64, 32}})),
              HasSubstr("2048 threads, and the limit is 1024"));
  EXPECT_THAT(evidence(failing_with({.grid = {0}})), HasSubstr("grid.x is 0"));
  EXPECT_THAT(evidence(failing_with({.block = {1024}, .max_threads = 512, .registers = 128})),
              HasSubstr("128 registers"));
  EXPECT_THAT(evidence(recorded("programs/too_much_shared_memory")),
              HasSubstr("65536 bytes of shared memory"));
}

TEST(LaunchFailed, ExplainsAnInvalidHandleFromTheDriverOrTheRuntime) {
  for (const char* error : {"CUDA_ERROR_INVALID_HANDLE", "cudaErrorInvalidDeviceFunction"})
    EXPECT_THAT(evidence(failing_with({.error = error})),
                HasSubstr("its kernel or its stream is not valid"));
}

TEST(LaunchFailed, IsOnlyANoteForATunerThatChecksAndGoesOn) {
  EXPECT_EQ(said(recorded("programs/autotune_block_size")), "note[launch-failed]");
}

TEST(LaunchFailed, IsOnlyANoteForTheEmptyEndOfAShrinkingLoop) {
  const Diagnosis diagnosis = recorded("programs/shrinking_grid");
  EXPECT_EQ(said(diagnosis), "note[launch-failed]");
  EXPECT_TRUE(diagnosis.numbers.at(0).is_correct);
}

}  // namespace
}  // namespace bwprobe::test
