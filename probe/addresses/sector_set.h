#pragma once

#include <cstdint>

#include "capture/anywhere.h"

// Counts the distinct bytes of a launch of any size in fixed memory.
//
// A hash gives each 32-byte sector a level: half of all sectors get level 0, a quarter level 1, and
// so on. Each level has a table of the same size, so the low ones fill up and are abandoned. The
// tables from level N on then hold every touched sector of a known share, 2^-N, of all sectors.

namespace bwprobe::probe {

inline constexpr int kLevels = 24;
inline constexpr unsigned kSlotsInLevel = 1 << 13;
inline constexpr unsigned kMostProbes = 32;
inline constexpr unsigned kMostAsked = 8 * 32;
// Set in the key of an entry that stands for a block of the grid, not for a sector.
inline constexpr std::uint64_t kBlockKey = std::uint64_t{1} << 62;

// NOLINTBEGIN(modernize-avoid-c-arrays): shared with device code.
struct SectorEntry {
  unsigned long long key;  // 0 while it is free.
  unsigned read;           // A bit for each byte, as in the next.
  unsigned written;
  unsigned block;  // The first to touch it.
  unsigned asked;  // The bytes of all its reads, until they reach kMostAsked.
};

struct SectorSet {
  SectorEntry levels[kLevels][kSlotsInLevel];
  int lowest_level;  // That is still complete.
};
// NOLINTEND(modernize-avoid-c-arrays)

// Multiples of the golden ratio spread any regular run of keys evenly, which chance would not.
BWPROBE_ANYWHERE int level_of(std::uint64_t key) {
  const auto fraction =
      static_cast<unsigned>((key * 0x9e3779b97f4a7c15) >> 32) | 1U << (32 - kLevels);
#ifdef __CUDA_ARCH__
  return __clz(static_cast<int>(fraction));
#else
  return __builtin_clz(fraction);
#endif
}

BWPROBE_ANYWHERE unsigned first_slot_of(std::uint64_t key) {
  return static_cast<unsigned>(((key ^ key >> 17) * 0xbf58476d1ce4e5b9) >> 40) % kSlotsInLevel;
}

}  // namespace bwprobe::probe
