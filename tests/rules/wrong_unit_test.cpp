#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

// The kernel reads 512 MiB and writes as much. `line` is given a time in ms and a rate in GB/s.
Diagnosis printing(const char* line, double slip) {
  Program program;
  const double ms = slip * program.benchmark({.duration = 361'237});
  program.print(fmt::format(fmt::runtime(line), ms, 1073.741824 / ms));
  return program.diagnose();
}

TEST(WrongUnit, GivesARecordedProgramTheFiguresOfItsTwin) {
  const Diagnosis broken = recorded("reported_host/meter_billing.bad");
  const Diagnosis fixed = recorded("reported_host/meter_billing.good");
  ASSERT_EQ(alarms(broken), "error[wrong-unit]");
  EXPECT_THAT(evidence(broken), HasSubstr("1000 times too high"));
  EXPECT_EQ(alarms(fixed), "");
  ASSERT_EQ(broken.numbers.size(), 2);
  for (std::size_t i = 0; i < 2; ++i) {
    EXPECT_FALSE(broken.numbers[i].is_correct);
    EXPECT_NEAR(broken.numbers[i].true_value.value() / fixed.numbers.at(i).printed_value, 1, 0.1);
  }
}

TEST(WrongUnit, IsFoundInATimeInABandwidthAndInBoth) {
  for (const double slip : {1e3, 1e6, 1e-3}) {
    for (const char* line : {"{0:.9f} ms", "{1:.9f} GB/s", "{0:.9f} ms, {1:.9f} GB/s"}) {
      if (slip < 1 && std::string_view(line) == "{0:.9f} ms") continue;
      const Diagnosis diagnosis = printing(line, slip);
      ASSERT_EQ(said(diagnosis), slip < 1 ? "note[wrong-unit]" : "error[wrong-unit]")
          << line << " " << slip;
      const CheckedNumber& number = diagnosis.numbers.at(0);
      EXPECT_FALSE(number.is_correct);
      if (slip < 1) continue;
      EXPECT_NEAR(number.true_value.value() / (number.is_bandwidth ? 2968 : 361'800), 1, 0.01);
    }
  }
}

TEST(WrongUnit, IsSilentOnRightFiguresAndOnOtherFactors) {
  for (const double slip : {1.0, 1024.0, 999.0, 60.0})
    EXPECT_EQ(said(printing("{0:.6f} ms", slip)), "") << slip;
}

TEST(WrongUnit, IsSilentOnWhatMayBeTheTimeOfOneInAThousandItems) {
  const Diagnosis diagnosis = printing("{0:.9f} ms", 1e-3);
  EXPECT_EQ(said(diagnosis), "");
  EXPECT_TRUE(diagnosis.has_untraced_timer);
}

Diagnosis printing_lines(std::initializer_list<const char*> lines) {
  Program program;
  const double ms = program.benchmark({.duration = 361'237});
  for (const char* line : lines)
    program.print(fmt::format(fmt::runtime(line), ms, 1073.741824 / ms, 1073741.824 / ms));
  return program.diagnose();
}

TEST(WrongUnit, IsSilentOnAMultipleOfATimeThatIsAlsoPrintedRightly) {
  EXPECT_EQ(said(printing_lines({"{0:.6f} ms a step", "{0:.6f} s an epoch"})), "");
  EXPECT_EQ(said(printing_lines({"{0:.6f} s an epoch"})), "error[wrong-unit]");
}

TEST(WrongUnit, IsSilentWhereTheUnitIsOnlyGuessed) {
  EXPECT_EQ(said(printing_lines({"time (s)", "{0:.6f}"})), "");
  EXPECT_EQ(said(printing_lines({"bandwidth {2:.3f}"})), "");
}

TEST(WrongUnit, NeedsEnoughDigits) { EXPECT_EQ(said(printing("{0:.0f} ms", 1e3)), ""); }

TEST(WrongUnit, IsANoteAndConfirmsNothingIfTheFigureIsCalledAnEstimate) {
  for (const char* line : {"estimated: {0:.4f} ms", "{0:.4f} ms per 1000 launches",
                           "epoch (1,000 steps): {0:.4f} ms", "{0:.4f} ms/1k launches"}) {
    const Diagnosis diagnosis = printing(line, 1e3);
    EXPECT_EQ(said(diagnosis), "note[wrong-unit]") << line;
    EXPECT_FALSE(diagnosis.numbers.at(0).is_correct);
  }
}

}  // namespace
}  // namespace bwprobe::test
