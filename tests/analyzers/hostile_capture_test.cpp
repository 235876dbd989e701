#include "analyzers/analysis.h"
#include "capture/capture_file.h"
#include "capture/normalize.h"
#include "tests/support/expect.h"
#include "tests/support/mutation.h"
#include "tests/support/soundness.h"
#include "text/names.h"

namespace bwprobe::test {
namespace {

TEST(HostileCapture, WithAnyFieldsChangedGivesSoundReports) {
  std::mt19937_64 random(1);
  for (const char* name :
       {"cases/tracer_step.bad", "cases/relu_op.bad", "cases/table_bias.bad",
        "programs/round_trip_per_step", "programs/copy_counted_once", "missed/node_messages.bad",
        "stalls/air_state.bad", "advice/compiled_loss.before"}) {
    const Capture original = recorded_capture(name);
    for (int round = 0; round < 100; ++round) {
      Capture capture = original;
      for (int i = 0; i <= round % 8; ++i) mutate(capture, random);
      EXPECT_EQ(flaw_in_reports_of(capture), "") << name << ", round " << round;
    }
  }
}

// Each type is A<T, T> of the one before it.
std::string doubling_types(int count) {
  const std::string_view digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string types = "S_IiiE";
  for (int i = 0; i < count; ++i) types += fmt::format("S_IS{0}_S{0}_E", digits.at(i));
  return types;
}

TEST(HostileCapture, CannotExpandANameWithoutEnd) {
  EXPECT_EQ(demangle("_Z1f1A" + doubling_types(1)),
            "f(A, A<int, int>, A<A<int, int>, A<int, int> >)");
  EXPECT_THAT(demangle("_Z1f1A" + doubling_types(36)), ::testing::EndsWith("..."));
  const std::string in_a_pack = "_Z1fDp1AI" + doubling_types(36) + "E";
  EXPECT_EQ(demangle(in_a_pack), in_a_pack);
  const std::string in_a_sizeof = "_Z1fDTsPDp1AI" + doubling_types(36) + "EEE";
  EXPECT_EQ(demangle(in_a_sizeof), in_a_sizeof);
  EXPECT_EQ(demangle("_Z6pointsIJiEEvsPfDpT_"), "void points<int>(short, float*, int)");
  EXPECT_EQ(demangle("_Z6sparseIJifEEvDpPT_"), "void sparse<int, float>(int*, float*)");
  EXPECT_LE(kernel_name("_Z1f" + std::string(100'000, 'P') + "i").size(), 100);
}

TEST(HostileCapture, WithEndlessOutputHasItsLastFiguresChecked) {
  Program program;
  const double time = program.benchmark({});
  for (int line = 0; line < 1000; ++line)
    program.print(fmt::format("{}", fmt::join(std::vector(300, line % 10), " ")));
  program.print(fmt::format("{:.5f} ms", time));
  const Diagnosis diagnosis = program.diagnose();
  EXPECT_EQ(diagnosis.numbers.at(0).verdict, "correct");
  EXPECT_THAT(diagnosis.gaps.at(0).what, HasSubstr("printed too much"));
}

TEST(HostileCapture, WithThousandsOfStreamsKeepsEventsSmallAndInventsNoFault) {
  Program program;
  program.launch({});
  program.sync();
  program.record_event(1);
  for (int i = 0; i < 2000; ++i) program.launch({}, 1, program.add_stream(StreamKind::kBlocking));
  program.record_event(2);
  program.print(fmt::format("{:.5f} ms", program.elapsed_ms(1, 2)));
  const Capture capture = program.capture();
  const Timeline timeline(capture, capture.processes[0], Crowding(capture));
  EXPECT_LT(timeline.event_pairs.at(0).before_stop->positions.size(), 300);
  EXPECT_EQ(program.diagnose().numbers.at(0).verdict, "correct");
}

}  // namespace
}  // namespace bwprobe::test
