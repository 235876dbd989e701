#pragma once

#include "capture/timeline.h"

namespace bwprobe {

enum class Limiter : std::uint8_t { kThreads, kRegisters, kSharedMemory, kBlockSize };

// How much of a launch an SM can hold at once.
struct Occupancy {
  Occupancy(const KernelShape& shape, const Device& device);

  std::uint32_t warps_per_block;
  std::uint32_t blocks_per_sm;
  Limiter limiter = Limiter::kThreads;
  double theoretical;  // Resident warps, as a share of the SM's most.
  double waves;        // Blocks in the grid, over blocks that the whole GPU holds.
  double busy_sms;
};

}  // namespace bwprobe
