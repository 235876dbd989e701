#pragma once

#include <optional>
#include <vector>

#include "analyzers/kernels/instruction_stats.h"
#include "analyzers/timeline/kernel_groups.h"

namespace bwprobe {

struct ReadWrite {
  double read = 0;
  double written = 0;

  [[nodiscard]] double total() const { return read + written; }
  [[nodiscard]] double write_share() const { return total() > 0 ? written / total() : 0; }
};

// The bytes of one launch.
struct KernelTraffic {
  ReadWrite requested;  // Asked for by its loads and stores.
  ReadWrite useful;     // Those that have to come from or go to memory: re-reading is not counted.
  double atomic = 0;    // Known only from the addresses.
  ReadWrite on_host;    // Of the useful bytes, those in the host's memory.
  double sector_bytes = 0;  // The useful ones with the rest of their sectors; 0 if unknown.
  double working_set = 0;
  bool is_measured = false;        // `useful` is a count over the whole launch, not an estimate.
  bool repeats_addresses = false;  // The next launch touches the same bytes.
  bool is_counted = false;         // By counters, not scaled up from sampled warps.
  bool lacks_atomics = false;      // It has many, and counters do not give their bytes.

  [[nodiscard]] double touched() const { return requested.total() + atomic; }
};

// Whether the kernel also moves bytes that the addresses view cannot see, as by a texture.
bool has_unseen_accesses(const KernelGroup& group);

// Empty if the launch was not sampled, or its bytes cannot be known.
std::optional<KernelTraffic> traffic_of(const KernelGroup& group,
                                        const std::vector<InstructionStats>& stats,
                                        const Device& device);

}  // namespace bwprobe
