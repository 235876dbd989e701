#pragma once

#include <optional>

#include "analyzers/kernels/kernel_profile.h"

namespace bwprobe {

// The atomics of a launch that meet at addresses which several blocks use. L2 takes the work for
// one cache line in turns: a turn for each sector of a request, and one more for each lane that
// shares its address with another.
struct AtomicQueue {
  const InstructionStats* busiest = nullptr;
  double atomics = 0;             // All of the launch's.
  double hot_share = 0;           // Of the sampled ones.
  std::size_t hot_addresses = 0;  // As many as were sampled.
  double turns = 0;               // At the L2 slice that has most.
};

// Whether this op is a compare-and-swap in a loop that only works out a float's new value.
bool retries_arithmetic(const std::vector<Op>& ops, std::uint64_t swap);

// Empty if none meet, or the counters show that they do not queue.
std::optional<AtomicQueue> atomic_queue_of(const KernelProfile& kernel);

}  // namespace bwprobe
