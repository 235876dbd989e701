#include "analyzers/analysis.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis stepping(Time host_work, bool pageable, Program program = {}) {
  for (int i = 0; i < 8; ++i) {
    program.copy(TransferKind::kUpload, 100'000'000, pageable, 15);
    program.launch({});
    program.copy(TransferKind::kDownload, 100'000'000, pageable, 17);
    program.compute(host_work);
  }
  return program.diagnose();
}

TEST(TransferBound, FiresOnRecordedRoundTrips) {
  EXPECT_EQ(said(recorded("programs/round_trip_per_step")), "warning[transfer-bound]");
  EXPECT_EQ(said(gallery("round-trip/fixed:large")), "");
}

TEST(TransferBound, WarnsOfRecordedCopiesThatOnlyTheirStreamKeepsApart) {
  expect_step_lesson("one-queue", "transfer-bound", 0.2);
  expect_twins("real/audio_limiter", "transfer-bound", 0.25);
}

TEST(TransferBound, DoesNotTellCopiesOnSeveralStreamsToUseSeveral) {
  Capture capture = recorded_capture("real/audio_limiter.bad");
  Process& process = capture.processes.at(0);
  const auto other = static_cast<std::uint32_t>(process.streams.size());
  process.streams.push_back({process.streams[0].context, 99, StreamKind::kNonBlocking});
  for (Call& call : process.calls) {
    if (call.kind == CallKind::kCopyAsync && call.correlation % 2 == 0) call.stream = other;
  }
  EXPECT_EQ(alarms(Analysis(capture).diagnose()), "");
}

TEST(TransferBound, FoldsPageableMemoryIntoTheRoundTrip) {
  EXPECT_EQ(said(stepping(0, true)), "warning[transfer-bound]");
}

TEST(TransferBound, IsSilentIfTheHostHadTimeToChangeTheData) {
  EXPECT_EQ(alarms(stepping(20 * kMillisecond, false)), "warning[host-work]");
}

TEST(TransferBound, IsSilentIfKernelsRunAllTheWhile) {
  Program program;
  for (int i = 0; i < 2; ++i)
    program.launch({.name = "long", .duration = 100 * kMillisecond, .has_addresses = false}, 1,
                   program.add_stream(StreamKind::kNonBlocking));
  EXPECT_EQ(said(stepping(0, false, program)), "");
}

TEST(TransferBound, NamesTheRangeOfItsCopies) {
  Program program;
  program.mark(MarkKind::kPush, "warm-up");
  program.launch({});
  program.mark(MarkKind::kPop);
  program.mark(MarkKind::kPush, "steps");
  EXPECT_EQ(stepping(0, false, program).findings.at(0).range, "steps");
}

}  // namespace
}  // namespace bwprobe::test
