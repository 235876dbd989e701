#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Access shifted_by(std::uint64_t bytes, std::uint32_t width = 16) {
  return {.width = width,
          .offset = [=](std::uint64_t thread, std::uint64_t) { return width * thread + bytes; }};
}

TEST(MisalignedAccess, IsANoteOnARecordedProgram) {
  const Diagnosis bad = recorded("cases/array_triad.bad");
  ASSERT_EQ(said(bad), "note[misaligned-access]");
  EXPECT_EQ(measured(bad, "offset_bytes"), 12);
  const Diagnosis good = recorded("cases/array_triad.good");
  EXPECT_THAT(said(good), Not(HasSubstr("misaligned")));
  EXPECT_NEAR(gain_over_real(bad, good), 1, 0.05);
}

TEST(MisalignedAccess, TakesNoBlameForAKernelThatIsFarFromItsCeiling) {
  EXPECT_EQ(said(diagnose({.duration = 250 * kMicrosecond, .accesses = {shifted_by(4, 4)}})), "");
}

TEST(MisalignedAccess, LeavesAStencilsNeighboursAlone) {
  EXPECT_EQ(said(diagnose({.duration = 105 * kMicrosecond, .accesses = {shifted_by(8, 8)}})),
            "note[misaligned-access]");
  EXPECT_EQ(said(diagnose({.accesses = {shifted_by(16), shifted_by(32), shifted_by(48)}})), "");
}

}  // namespace
}  // namespace bwprobe::test
