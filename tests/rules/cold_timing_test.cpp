#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis first_launch_timed(Time loading, const char* label) {
  Program program;
  const double start = program.clock(10);
  program.call(CallKind::kLoadModule, loading);
  program.launch({});
  program.sync();
  program.print(fmt::format("{}: {:.4f} ms", label, program.clock(20) - start));
  return program.diagnose();
}

TEST(ColdTiming, NamesWhatWasColdInRecordedPrograms) {
  EXPECT_THAT(evidence(recorded("programs/cold_context")), HasSubstr("creating the CUDA context"));
  EXPECT_THAT(evidence(recorded("programs/cold_first_launch")), HasSubstr("first launch"));
  EXPECT_EQ(said(recorded("programs/cold_and_warm")), "");
}

TEST(ColdTiming, GivesItsShareAndTheWarmTime) {
  const Diagnosis diagnosis = first_launch_timed(1100 * kMicrosecond, "kernel");
  ASSERT_EQ(said(diagnosis), "error[cold-timing]");
  EXPECT_THAT(evidence(diagnosis), HasSubstr("75% of that span"));
  EXPECT_NEAR(diagnosis.numbers.at(0).true_value.value(), 365e3, 5e3);
}

TEST(ColdTiming, IsSilentIfItIsSmall) {
  EXPECT_EQ(said(first_launch_timed(20 * kMicrosecond, "kernel")), "");
}

TEST(ColdTiming, DoesNotCallATotalOrAColdStartFalse) {
  for (const char* label : {"cold start", "total time"}) {
    const Diagnosis diagnosis = first_launch_timed(1100 * kMicrosecond, label);
    EXPECT_EQ(said(diagnosis), "note[cold-timing]") << label;
    EXPECT_EQ(diagnosis.numbers.at(0).verdict, "correct, with first-use costs") << label;
  }
}

TEST(ColdTiming, TakesALibrarysOwnSetUpOutOfTheWarmTime) {
  // As the same program printed for its second run.
  EXPECT_NEAR(recorded("programs/cold_library").numbers.at(0).true_value.value(), 6.935e6, 0.7e6);
}

TEST(ColdTiming, SaysSoIfThePrintedFigureIsAMeanOfTheSpan) {
  expect_words(recorded("reported_host/raffle_odds.bad"), "behind that mean", "of that span");
  expect_words(recorded("programs/cold_first_launch"), "of that span", "behind that mean");
}

}  // namespace
}  // namespace bwprobe::test
