#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(ContendedStore, IsFoundWithItsGain) {
  expect_kernel_twins("patterns/changed_flag", "contended-store", 0.15);
}

TEST(ContendedStore, IsSilentWhereEachThreadStoresItsOwn) {
  EXPECT_THAT(said(recorded("patterns/sensor_calibrate.bad")), Not(HasSubstr("contended-store")));
}

}  // namespace
}  // namespace bwprobe::test
