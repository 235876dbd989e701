#pragma once

#include <vector>

#include "analyzers/kernels/instruction_stats.h"

namespace bwprobe {

enum class AccessShape : std::uint8_t {
  kCoalesced,
  kMisaligned,
  kMasked,  // Neighbouring threads have neighbouring elements, and a branch leaves some of them
            // out.
  kRowPerThread,
  kStructFields,
  kStrided,
  kScattered,
};

// The global loads, or stores, that go through one array in the same way. An unrolled loop is
// many instructions and one pattern.
struct AccessPattern {
  AccessShape shape = AccessShape::kCoalesced;
  InstructionStats worst;  // The instruction that wastes most.
  std::vector<const InstructionStats*> members;
  GlobalCost cost;
  double requests = 0;
  double lanes = 0;

  std::uint64_t thread_run = 0;    // The longest stretch of adjacent bytes that one thread touches.
  std::uint64_t thread_bytes = 0;  // What it touches before its neighbour's bytes begin.
  std::uint64_t ragged_row = 0;    // The mean bytes of a thread's row, if it looks up its start.
  bool loops_along_run = false;
  bool neighbour_warp_adjacent = false;  // The next warp or row continues where this thread is.
  bool neighbour_warp_repeats = false;   // Or it reads the very same.

  [[nodiscard]] bool is_uncoalesced() const { return shape > AccessShape::kMasked; }
};

// The most wasteful first. The signature is the kernel's, demangled.
std::vector<AccessPattern> access_patterns(const AddressSample& sample,
                                           const std::vector<InstructionStats>& stats,
                                           const std::string& signature);

}  // namespace bwprobe
