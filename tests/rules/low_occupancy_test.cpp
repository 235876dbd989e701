#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(LowOccupancy, NamesItsLimiter) {
  EXPECT_THAT(evidence(gallery("shared-memory-hog/broken:large")),
              HasSubstr("of shared memory a block"));
  EXPECT_THAT(evidence(gallery("scale/small-blocks:large")), HasSubstr("blocks of 32 threads"));
  EXPECT_THAT(evidence(diagnose({.duration = kMillisecond, .registers = 200})),
              HasSubstr("200 registers"));
}

TEST(LowOccupancy, IsSilentWithEnoughBytesInFlight) {
  const Diagnosis good = recorded("cases/frame_mean.good");
  EXPECT_LT(good.kernels.at(0).occupancy.value(), 0.3);
  EXPECT_EQ(said(good), "");
  EXPECT_EQ(said(diagnose({.registers = 200})), "");
}

}  // namespace
}  // namespace bwprobe::test
