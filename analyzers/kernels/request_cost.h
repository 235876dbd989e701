#pragma once

#include "capture/samples.h"

// What one request by a warp costs the memory system.

namespace bwprobe {

inline constexpr std::uint64_t kSectorBytes = 32;
// That every chip has. Blackwell's of 32 bytes cost by their width, and no fix needs them.
inline constexpr std::uint64_t kWidestAccess = 16;

struct GlobalCost {
  double bytes = 0;  // Distinct ones: lanes that share an address count once.
  double sectors = 0;
  double wasted_sectors = 0;  // Beyond the fewest that could hold the bytes.
  double runs = 0;            // Stretches of adjacent bytes.

  void add(const GlobalCost& more, double weight = 1) {
    bytes += weight * more.bytes;
    sectors += weight * more.sectors;
    wasted_sectors += weight * more.wasted_sectors;
    runs += weight * more.runs;
  }
};

GlobalCost global_cost(const Request& request, std::uint32_t width);

struct SharedCost {
  double wavefronts = 0;  // Passes through the banks.
  double conflicts = 0;   // Passes beyond the fewest possible.
};

SharedCost shared_cost(const Request& request, std::uint32_t width);

}  // namespace bwprobe
