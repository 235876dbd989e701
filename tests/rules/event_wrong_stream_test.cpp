#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis events_around(StreamKind kind, bool joined) {
  Program program;
  const std::uint32_t stream = program.add_stream(kind);
  program.launch({}, 1, stream);
  program.sync();
  program.record_event(1);
  program.launch({}, 10, stream);
  if (joined) {
    program.record_event(3, stream);
    program.wait_for_event(0, 3);
  }
  program.record_event(2);
  program.print(fmt::format("{:.4f} ms", program.elapsed_ms(1, 2)));
  return program.diagnose();
}

TEST(EventWrongStream, FiresOnARecordedProgramAndNotOnItsTwin) {
  const Diagnosis bad = recorded("cases/relu_op.bad");
  ASSERT_EQ(said(bad), "error[event-wrong-stream]");
  EXPECT_THAT(evidence(bad), HasSubstr("non-blocking stream"));
  EXPECT_EQ(said(recorded("cases/relu_op.good")), "");
}

TEST(EventWrongStream, KnowsWhichStreamsTheDefaultOneWaitsFor) {
  EXPECT_EQ(said(events_around(StreamKind::kNonBlocking, false)), "error[event-wrong-stream]");
  EXPECT_EQ(said(events_around(StreamKind::kNonBlocking, true)), "");
  EXPECT_EQ(said(events_around(StreamKind::kBlocking, false)), "");
}

TEST(EventWrongStream, LeavesStreamsThatEachHaveTheirOwnEventsAlone) {
  Program program;
  const std::uint32_t quick = program.add_stream(StreamKind::kNonBlocking);
  const std::uint32_t slow = program.add_stream(StreamKind::kNonBlocking);
  program.record_event(1, quick);
  program.record_event(3, slow);
  program.launch({.name = "quick"}, 2, quick);
  program.launch({.name = "slow"}, 20, slow);
  program.record_event(2, quick);
  program.record_event(4, slow);
  program.print(fmt::format("{:.4f} ms", program.elapsed_ms(1, 2)));
  program.print(fmt::format("{:.4f} ms", program.elapsed_ms(3, 4)));
  EXPECT_EQ(said(program.diagnose()), "");
}

}  // namespace
}  // namespace bwprobe::test
