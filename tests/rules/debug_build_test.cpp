#include "analyzers/analysis.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(DebugBuild, IsTheOnlyFindingForARecordedDebugKernel) {
  // Its split loads look like struct fields, which is a symptom.
  const Diagnosis debug = gallery("complex-copy/debug:large");
  ASSERT_EQ(said(debug), "error[debug-build]");
  EXPECT_NEAR(gain_over_real(debug, gallery("complex-copy/flat:large")), 1, 0.2);
  EXPECT_EQ(said(gallery("complex-copy/flat:large")), "");
}

TEST(DebugBuild, IgnoresDebugCodeThatWasLoadedButNotRun) {
  Program program;
  program.process().debug_functions = {{"another_kernel"}};
  program.launch({}, 3);
  EXPECT_EQ(said(program.diagnose()), "");
  program.process().debug_functions = {{"kernel"}};
  EXPECT_EQ(said(program.diagnose()), "warning[debug-build]");
}

TEST(DebugBuild, OfAMinorKernelStaysANoteOnManyRanks) {
  Program program;
  program.process().debug_functions = {{"minor"}};
  program.launch({}, 99);
  program.launch({.name = "minor"});
  Capture job = program.capture();
  job.processes.resize(8, job.processes[0]);
  EXPECT_EQ(said(Analysis(job).diagnose()), "note[debug-build]");
}

}  // namespace
}  // namespace bwprobe::test
