#pragma once

#include "probe/addresses/sector_set.h"

namespace bwprobe::test {

inline constexpr std::uint64_t kFirstSector = 0x7f1234000000 / 32;

// As the patch does, on one thread, for a sector that is touched once.
inline void add(probe::SectorSet& set, const probe::SectorEntry& sector) {
  using namespace probe;
  const int level = level_of(sector.key);
  if (level < set.lowest_level) return;
  for (unsigned step = 0; step < kMostProbes; ++step) {
    SectorEntry& entry = set.levels[level][(first_slot_of(sector.key) + step) % kSlotsInLevel];
    if (entry.key != 0) continue;
    entry = sector;
    return;
  }
  set.lowest_level = level + 1;
}

}  // namespace bwprobe::test
