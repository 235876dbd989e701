#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(UncoalescedStructFields, FiresOnARecordedProgramAndPredictsItsGain) {
  const Diagnosis bad = recorded("cases/tracer_step.bad");
  ASSERT_EQ(said(bad), "warning[uncoalesced-struct-fields]");
  EXPECT_THAT(evidence(bad), HasSubstr("8 bytes of its 32-byte struct"));
  const Diagnosis good = recorded("cases/tracer_step.good");
  EXPECT_EQ(alarms(good), "");
  EXPECT_NEAR(gain_over_real(bad, good), 1, 0.15);
}

TEST(UncoalescedStructFields, TellsOneFieldFromAStrideByItsLine) {
  Kernel kernel{.accesses = {load(4, 32), store(4, 4)}};
  kernel.accesses[0].text = "out[i] = items[i].mass;";
  EXPECT_EQ(said(diagnose(kernel)), "warning[uncoalesced-struct-fields]");
  kernel.accesses[0].text = "out[i] = in[8 * threadIdx.x];";
  EXPECT_EQ(said(diagnose(kernel)), "warning[uncoalesced-strided]");
}

TEST(UncoalescedStructFields, IsANoteIfTheCacheHidesIt) {
  Kernel kernel{.duration = 165 * kMicrosecond, .accesses = {}};
  for (std::uint64_t field = 0; field < 3; ++field) {
    kernel.accesses.push_back(
        {.offset = [=](std::uint64_t thread, std::uint64_t) { return 12 * thread + 4 * field; },
         .text = "sum += p[i].x + p[i].y + p[i].z;"});
  }
  const Diagnosis diagnosis = diagnose(kernel);
  ASSERT_EQ(said(diagnosis), "note[uncoalesced-struct-fields]");
  EXPECT_THAT(evidence(diagnosis), HasSubstr("costs little"));
  kernel.duration = 140 * kMicrosecond;
  EXPECT_EQ(said(diagnose(kernel)), "") << "at its ceiling";
}

TEST(UncoalescedStructFields, NamesNoStructSizeWhereAThreadMayHaveSeveralRecords) {
  EXPECT_THAT(evidence(recorded("frameworks/triton.bad")), HasSubstr("32 bytes of every 192"));
}

TEST(UncoalescedStructFields, IsNotTheCauseIfTheSameBlocksTakeAsLongToStart) {
  const auto in_blocks_of = [](std::uint32_t threads) {
    Kernel kernel{.duration = 660 * kMicrosecond,
                  .grid = {(1U << 25) / threads},
                  .block = {threads},
                  .accesses = {load(4, 32), store(4, 4)}};
    kernel.accesses[0].text = "out[i] = items[i].mass;";
    return alarms(diagnose(kernel));
  };
  EXPECT_EQ(in_blocks_of(256), "warning[uncoalesced-struct-fields]");
  EXPECT_THAT(in_blocks_of(32), Not(HasSubstr("struct-fields")));
}

}  // namespace
}  // namespace bwprobe::test
