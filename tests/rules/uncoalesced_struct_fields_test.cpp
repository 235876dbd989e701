#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

constexpr const char* kOfItems = "_Z1kPK4ItemPf";  // k(const Item*, float*)

TEST(UncoalescedStructFields, FiresOnARecordedProgramAndPredictsItsGain) {
  const Diagnosis bad = recorded("cases/tracer_step.bad");
  ASSERT_EQ(said(bad), "warning[uncoalesced-struct-fields]");
  EXPECT_THAT(evidence(bad), HasSubstr("8 bytes of every 32"));
  const Diagnosis good = recorded("cases/tracer_step.good");
  EXPECT_EQ(alarms(good), "");
  EXPECT_NEAR(gain_over_real(bad, good), 1, 0.15);
}

TEST(UncoalescedStructFields, TellsOneFieldFromAStrideByTheParametersTypes) {
  const auto said_of = [](const char* name) {
    return said(diagnose({.name = name, .accesses = {load(4, 32), store(4, 4)}}));
  };
  EXPECT_EQ(said_of(kOfItems), "warning[uncoalesced-struct-fields]");
  // Floats, halves, void, a struct by value, and extern "C".
  for (const char* name : {"_Z1kPKfPf", "_Z1kPK6__halfPf", "_Z1kPKvPv", "_Z1k6ParamsPKfPf", "k"})
    EXPECT_EQ(said_of(name), "warning[uncoalesced-strided]") << name;
}

TEST(UncoalescedStructFields, DoesNotTakeAStructOfSettingsForTheArray) {
  const auto said_of = [](const char* name) {
    return said(diagnose({.name = name, .accesses = {load(4, 32), store(4, 4), load(4, 0, 2)}}));
  };
  EXPECT_EQ(said_of("_Z1kPKfPfPK6Params"), "warning[uncoalesced-strided]");
  EXPECT_EQ(said_of("_Z1kPK4ItemPfPK6Params"), "warning[uncoalesced-struct-fields]");
}

TEST(UncoalescedStructFields, LeavesAColumnToTheStridedRule) {
  const Access column{.offset = [](std::uint64_t thread, std::uint64_t) {
    return thread / 256 * 32 * 512 + thread % 32 * 512 + thread % 256 / 32 * 4;
  }};
  const Diagnosis diagnosis = diagnose(
      {.name = kOfItems, .grid = {65536}, .block = {32, 8}, .accesses = {column, store(4, 4)}});
  EXPECT_EQ(said(diagnosis), "warning[uncoalesced-strided]");
  EXPECT_THAT(evidence(diagnosis), HasSubstr("down a column"));
}

TEST(UncoalescedStructFields, FiresOnARecordedStructThatIsStoredWhole) {
  EXPECT_EQ(alarms(recorded("reported/timber_beams.bad")), "warning[uncoalesced-struct-fields]");
}

TEST(UncoalescedStructFields, IsSilentOnTheHaloOfARecordedKernelThatStoresVectors) {
  EXPECT_EQ(said(recorded("reported/terrain_relief.good")), "");
}

TEST(UncoalescedStructFields, IsANoteIfTheCacheHidesIt) {
  Kernel kernel{.name = kOfItems, .duration = 165 * kMicrosecond, .accesses = {}};
  for (std::uint64_t field = 0; field < 3; ++field) {
    kernel.accesses.push_back(
        {.offset = [=](std::uint64_t thread, std::uint64_t) { return 12 * thread + 4 * field; }});
  }
  const Diagnosis diagnosis = diagnose(kernel);
  ASSERT_EQ(said(diagnosis), "note[uncoalesced-struct-fields]");
  EXPECT_THAT(evidence(diagnosis), HasSubstr("costs little"));
  // Twelve bytes cannot be widened, so the fix leaves as many threads and blocks.
  EXPECT_THAT(diagnosis.findings[0].fix, HasSubstr("neighbouring elements"));
  kernel.duration = 140 * kMicrosecond;
  EXPECT_EQ(said(diagnose(kernel)), "") << "at its ceiling";
}

TEST(UncoalescedStructFields, NamesNoStructSizeWhereAThreadMayHaveSeveralRecords) {
  EXPECT_THAT(evidence(recorded("frameworks/triton.bad")), HasSubstr("32 bytes of every 192"));
}

TEST(UncoalescedStructFields, IsNotTheCauseIfTheSameBlocksTakeAsLongToStart) {
  const auto in_blocks_of = [](std::uint32_t threads) {
    return alarms(diagnose({.name = kOfItems,
                            .duration = 660 * kMicrosecond,
                            .grid = {(1U << 25) / threads},
                            .block = {threads},
                            .accesses = {load(4, 32), store(4, 4)}}));
  };
  EXPECT_EQ(in_blocks_of(256), "warning[uncoalesced-struct-fields]");
  EXPECT_THAT(in_blocks_of(32), Not(HasSubstr("struct-fields")));
}

}  // namespace
}  // namespace bwprobe::test
