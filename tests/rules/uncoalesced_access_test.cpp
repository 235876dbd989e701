#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(UncoalescedAccess, StandsInForTheShapeWithoutAddresses) {
  for (const char* name : {"cases/signal_energy.bad", "cases/tracer_step.bad"}) {
    const Diagnosis diagnosis = recorded(name, View::kAddresses);
    ASSERT_EQ(said(diagnosis), "warning[uncoalesced-access]") << name;
    EXPECT_THAT(evidence(diagnosis), HasSubstr("12.5%"));
  }
}

TEST(UncoalescedAccess, IsSilentOnBroadcastsLoneStoresAndMisalignment) {
  for (const char* name :
       {"cases/channel_affine.good", "cases/signal_energy.good", "cases/array_triad.bad"}) {
    EXPECT_EQ(said(recorded(name, View::kAddresses)), "") << name;
  }
}

}  // namespace
}  // namespace bwprobe::test
