#pragma once

#include "analyzers/kernels/in_flight.h"
#include "analyzers/rules/wording.h"

// What the rules about waiting for memory share: why too few bytes are in flight.

namespace bwprobe::rules {

// A warp does not wait all of the time, so it takes room for more than the bytes that are needed.
inline constexpr double kEnoughInFlight = 1.5;

enum class FlightLimiter : std::uint8_t {
  kOccupancy,
  kDependentLoads,
  kStores,
  kBarriers,
  kFewBlocks,
  kFewLoads,
};

struct Latency {
  InFlight flight;
  FlightLimiter limiter;
  std::string sentences;  // The bytes in flight against those needed, and what limits them.
  Relief relief;
  double share_in_reach = 1;  // Of the waiting.
};

// Empty if the kernel has no loads that were seen.
std::optional<Latency> latency_of(const KernelProfile& kernel);

// "200 registers a thread".
std::string describe_occupancy_limiter(const KernelProfile& kernel);

}  // namespace bwprobe::rules
