#pragma once

#include <cstdint>

// What the checker's patch is given, and what it notes of one launch.

namespace bwprobe::replay {

// In place of an offset, for memory that is mapped and was not saved.
inline constexpr std::uint64_t kUnsaved = ~std::uint64_t{0};
inline constexpr std::uint64_t kUnallocated = kUnsaved - 1;

// The blocks whose shared memory is watched. The last of the grid is one of them.
inline constexpr unsigned kWatchedBlocks = 16;
inline constexpr unsigned kMostThreads = 1024;

struct Place {
  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t offset;  // In the copies of the memory.
};

struct Sighting {
  unsigned long long bytes = 0;
  unsigned long long address = ~0ULL;
  std::uint64_t pc = 0;
};

struct BlockClocks {
  unsigned barriers[kMostThreads];
  unsigned warp_syncs[kMostThreads / 32];
};

struct Trace {
  const Place* places;  // By address.
  std::uint32_t count;
  std::uint32_t* read;  // A bit for each byte of a copy, as is the next.
  std::uint32_t* written;
  std::uint32_t* traits;  // A byte for each four; null if they are not wanted.
  const std::uint32_t* traits_of_ops;
  std::uint64_t ops;
  std::uint64_t first_pc;

  std::uint64_t block_stride;
  std::uint32_t shared_bytes;
  bool reads_may_spin;
  BlockClocks* clocks;            // For each watched block.
  unsigned long long* histories;  // For each byte of each.

  // Apart from the rest, which is only read.
  alignas(128) Sighting stray;
  Sighting outside;
  Sighting outside_shared;
  std::uint64_t hazards[3];      // Where one of each kind was seen.
  std::uint32_t has_other_sync;  // Such as an mbarrier, which the search for races does not know.
};

}  // namespace bwprobe::replay
