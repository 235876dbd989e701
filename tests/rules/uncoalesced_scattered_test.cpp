#include "analyzers/analysis.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Kernel gathering_from(std::uint64_t words) {
  const Access gather{
      .offset = [=](std::uint64_t t,
                    std::uint64_t) { return (t * t * 2654435761 >> 7) % words * 4; },
      .buffer = 2};
  return {.duration = kMillisecond, .accesses = {gather}, .buffer_bytes = 4 * words};
}

TEST(UncoalescedScattered, FiresOnARecordedGather) {
  const Diagnosis bad = gallery("gather/broken:large");
  ASSERT_EQ(said(bad), "warning[uncoalesced-scattered]");
  // It claims no more than the sectors cost at the measured rate, and this gather is slower.
  EXPECT_THAT(gain_over_real(bad, gallery("gather/fixed:large")),
              ::testing::AllOf(::testing::Gt(0.5), ::testing::Le(1)));
  EXPECT_EQ(said(gallery("gather/fixed:large")), "");
}

TEST(UncoalescedScattered, LeavesLookupsInASmallTableAlone) {
  EXPECT_EQ(said(diagnose(gathering_from(1 << 26))), "warning[uncoalesced-scattered]");
  EXPECT_EQ(said(diagnose(gathering_from(1024))), "");
}

TEST(UncoalescedScattered, SaysSoIfTheLoadedIndicesHaveAStride) {
  Program program;
  program.benchmark(
      {.duration = 900 * kMicrosecond, .accesses = {load(4, 4, 2), load(4, 64), store(4, 4)}});
  Capture capture = program.capture();
  for (AddressSample& sample : capture.address_samples) {
    for (std::uint32_t i = 0; i < sample.instructions.size(); ++i)
      sample.instructions[i].offset = i * kOpBytes;
    sample.outline = {
        {OpKind::kLoad}, {.kind = OpKind::kLoad, .address_source = -1}, {OpKind::kStore}};
  }
  const Diagnosis diagnosis = Analysis(capture).diagnose();
  ASSERT_EQ(said(diagnosis), "warning[uncoalesced-scattered]");
  EXPECT_THAT(evidence(diagnosis), HasSubstr("neighbouring threads are 64 bytes apart"));
}

TEST(UncoalescedScattered, ChargesTheSortToTheLaunchesThatShareIt) {
  const auto launched = [](int times) {
    Program program;
    program.launch(gathering_from(1 << 26), times);
    program.sync();
    return alarms(program.diagnose());
  };
  EXPECT_EQ(launched(20), "warning[uncoalesced-scattered]");
  EXPECT_EQ(launched(1), "");
}

TEST(UncoalescedScattered, SortsNoAtomicsThatWouldThenMeet) {
  const auto over = [](std::uint64_t words) {
    Access add = gathering_from(words).accesses[0];
    add.operation = Operation::kAtomic;
    return said(diagnose({.duration = 4 * kMillisecond,
                          .accesses = {load(4, 4, 0), load(4, 4, 1), add},
                          .outline = {{},
                                      {OpKind::kLoad},
                                      {OpKind::kLoad},
                                      {.kind = OpKind::kAtomic, .address_source = -2}}}));
  };
  EXPECT_THAT(over(1 << 26), HasSubstr("uncoalesced-scattered"));
  EXPECT_THAT(over(1 << 18), Not(HasSubstr("uncoalesced-scattered")));
}

}  // namespace
}  // namespace bwprobe::test
