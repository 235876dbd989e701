#include "probe/addresses/footprint.h"

#include <gmock/gmock.h>

#include <memory>

#include "tests/support/sector_sets.h"

namespace bwprobe::probe {
namespace {

using test::add;
using test::kFirstSector;

TEST(Footprint, IsExactWhenSmallAndWithinTwoPercentAtAnyStride) {
  const auto none = std::make_unique<SectorSet>();
  for (const std::uint64_t sectors : {5000, 3'000'000}) {
    for (const std::uint64_t stride : {1, 3, 128, 4099}) {
      const auto set = std::make_unique<SectorSet>();
      for (std::uint64_t i = 0; i < sectors; ++i) add(*set, {kFirstSector + i * stride, 0xf, ~0U});
      const Footprint found = footprint_of(*set, *none, {});
      const auto count = static_cast<double>(sectors);
      EXPECT_NEAR(static_cast<double>(found.read), 4 * count, sectors == 5000 ? 0 : 0.08 * count)
          << stride;
      EXPECT_EQ(found.written, 8 * found.read);
    }
  }
}

TEST(Footprint, TellsTheHostsMemoryApart) {
  const auto set = std::make_unique<SectorSet>();
  for (std::uint64_t i = 0; i < 100; ++i) add(*set, {kFirstSector + i, ~0U, 0});
  const AllocationMap allocations = {{32 * kFirstSector, {32 * kFirstSector, 320, false, true}}};
  const Footprint found = footprint_of(*set, *std::make_unique<SectorSet>(), allocations);
  EXPECT_EQ(found.read, 3200);
  EXPECT_EQ(found.host_read, 320);
}

}  // namespace
}  // namespace bwprobe::probe
