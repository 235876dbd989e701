#pragma once

#include <cstddef>
#include <cstdint>

#include "probe/addresses/sector_set.h"

// The device memory that the patch fills and the view reads, and which warps it holds.

namespace bwprobe::probe {

inline constexpr int kSampledBlocks = 5;
inline constexpr int kSampledWarpsPerBlock = 4;
inline constexpr int kInstructionSlots = 512;
inline constexpr unsigned kRequestSlots = 7;  // The last one is overwritten, and ends as the last.

// In the low bits of an instruction's key, which alignment leaves free.
enum SlotSpace : std::uint8_t { kGlobalSlot = 1, kSharedSlot = 2, kLocalSlot = 3, kSpaceMask = 3 };

// NOLINTBEGIN(modernize-avoid-c-arrays): shared with device code.
struct RequestSlot {
  std::uint64_t addresses[32];
  std::uint32_t lanes;
};

struct InstructionSlot {
  unsigned long long key;  // The program counter and the space; 0 while the slot is free.
  unsigned long long executions;
  unsigned long long active_lanes;
  std::uint32_t width;
  std::uint32_t flags;  // Sanitizer_DeviceMemoryFlags.
  RequestSlot requests[kRequestSlots];
};

struct SampleBuffer {
  InstructionSlot slots[kSampledBlocks][kSampledWarpsPerBlock][kInstructionSlots];
  std::uint32_t overflowed;
  SectorSet sectors;
  SectorSet written_sectors;  // Again, or a launch that reads much would lose the little it writes.
  std::uint32_t has_atomics;
  SectorSet writing_blocks;
};

// What following needs of that, without the gaps. It lies in pinned memory.
struct TouchedSectors {
  struct List {
    SectorEntry entries[kLevels * kSlotsInLevel];
    unsigned count;
    int level;  // Each entry stands for 2^level sectors.
  };
  List sectors;
  List written_sectors;
  std::uint32_t has_atomics;
};
inline constexpr unsigned kCollectingThreads = 1024;
inline constexpr unsigned kCollectingBlocks = kLevels * kSlotsInLevel / kCollectingThreads;

// NOLINTEND(modernize-avoid-c-arrays)

// The first block, the last, and three at uneven fractions, which miss the edges of a 2D grid.
BWPROBE_ANYWHERE std::uint64_t sampled_block(int index, std::uint64_t blocks) {
  const std::uint64_t in_1024ths = index == 1 ? 241 : index == 2 ? 517 : 797;
  return index == 0 ? 0 : index == kSampledBlocks - 1 ? blocks - 1 : blocks * in_1024ths / 1024;
}

// The first two warps, which show how neighbours relate, a middle one and the last.
BWPROBE_ANYWHERE std::uint32_t sampled_warp(int index, std::uint32_t warps) {
  const std::uint32_t warp = index == 0 ? 0 : index == 1 ? 1 : index == 2 ? warps / 2 : warps - 1;
  return warp < warps ? warp : warps - 1;
}

}  // namespace bwprobe::probe
