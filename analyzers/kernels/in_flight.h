#pragma once

#include <optional>

#include "analyzers/kernels/instruction_stats.h"

namespace bwprobe {

struct KernelProfile;

// Clear of the 1.5 of a kernel that reads two neighbours and writes one, which sampling blurs.
inline constexpr double kReadsAgain = 1.6;

// By Little's law, bandwidth is the bytes in flight over the latency. This is what a launch has in
// flight, and why no more, from the order of its loads and waits in the machine code.
struct InFlight {
  // The load that warps wait for most, of those for which this holds.
  struct Obstacle {
    const InstructionStats* load = nullptr;
    const InstructionStats* cause = nullptr;  // The access before it; null for a barrier.
    double share = 0;                         // Of the trips, for all such loads.
  };

  double trips = 0;             // How often a warp stops for its loads, summed over the warps.
  double active_lanes = 0;      // Of a load.
  double bytes_per_thread = 0;  // In each trip.
  double resident_warps = 0;    // On the whole GPU.
  double bytes = 0;             // If all of those wait at once, and counting only the useful ones.
  double needed_bytes = 0;
  // How long those warps' trips would take if the memory had nothing else to do. What they wait
  // beyond that, they wait in queues, which more loads in flight only lengthen.
  double unloaded_time = 0;

  Obstacle needs_earlier_load;
  Obstacle follows_store;  // Which might write what it reads, for all that the compiler knows.
  Obstacle follows_barrier;
};

// The share of a launch that stays if its warps make the same trips, even if those end in a cache.
double share_of_same_trips(const KernelProfile& kernel);

// Empty if it was seen to load nothing.
std::optional<InFlight> in_flight_of(const KernelProfile& kernel);

}  // namespace bwprobe
