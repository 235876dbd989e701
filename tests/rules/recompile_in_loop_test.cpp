#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis compiling(int launches_of_each, bool has_new_names) {
  Program program;
  for (int i = 0; i < 10; ++i) {
    program.compute(50 * kMillisecond);
    program.call(CallKind::kLoadModule, kMillisecond);
    program.launch({.name = has_new_names ? fmt::format("kernel{}", i) : "kernel"},
                   launches_of_each);
  }
  program.sync();
  return program.diagnose();
}

TEST(RecompileInLoop, IsFoundInRecordedPrograms) {
  EXPECT_EQ(said(gallery("baked-size/broken:large")), "warning[recompile-in-loop]");
  EXPECT_EQ(said(gallery("baked-size/fixed:large")), "");
  const Diagnosis diagnosis = recorded("real/prompt_bias.bad");
  EXPECT_EQ(said(diagnosis), "warning[recompile-in-loop]");
  EXPECT_THAT(diagnosis.findings[0].fix, HasSubstr("tl.constexpr"));
}

TEST(RecompileInLoop, IsNotTuningNorTheFirstUseOfEachKernel) {
  EXPECT_EQ(said(compiling(1, false)), "warning[recompile-in-loop]");
  EXPECT_EQ(said(compiling(20, false)), "");
  EXPECT_EQ(said(compiling(1, true)), "");
}

}  // namespace
}  // namespace bwprobe::test
