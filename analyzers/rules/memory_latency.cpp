#include "analyzers/kernels/thread_loops.h"
#include "analyzers/rules/latency.h"

namespace bwprobe::rules {
namespace {

constexpr double kFarFromFull = 0.2;
constexpr double kLeastNewOfBusyLoads = 0.05;
// With as many bytes in flight as are needed, only warps' other work can leave the memory idle.
constexpr double kGainIfEnoughInFlight = 2;

const char* fix_for(const Latency& latency) {
  switch (latency.limiter) {
    case FlightLimiter::kDependentLoads:
      return "give each thread several independent items, or each item fewer lanes, and load all "
             "of their indices before any of the loads that need them.";
    case FlightLimiter::kStores:
      return "load several elements into registers before the first store; if the arrays never "
             "overlap, __restrict__ on the pointers and #pragma unroll let the compiler do so.";
    case FlightLimiter::kBarriers:
      return "load several tiles at once; or load the next one before working on this one, with "
             "cp.async, since the compiler may move a plain load back down to its use.";
    case FlightLimiter::kFewBlocks:
      return "launch more blocks, or have each thread issue several independent loads before using "
             "any.";
    default:
      return "have each thread issue several independent loads before it uses any: unroll the "
             "loop, or give the thread four elements.";
  }
}

const char* fix_in_triton_for(const Latency& latency) {
  return latency.limiter == FlightLimiter::kBarriers || latency.limiter == FlightLimiter::kFewBlocks
             ? "raise num_stages, and the block size along the loop's axis (such as BLOCK_K), so "
               "that each program has more loads in flight."
             : "raise BLOCK, or lower num_warps, so that each thread loads more at once.";
}

// More loads in flight shorten neither a queue of atomics, nor many barriers for each load.
bool waits_behind_other_work(const KernelProfile& kernel) {
  constexpr double kMostBarriersOfALoad = 8;
  constexpr double kMostOfAtomics = 0.5;
  if (!kernel.stalls) return false;
  return kernel.costs[Resource::kAtomics] > kMostOfAtomics * kernel.time ||
         kernel.stalls->executions_of(OpKind::kBarrier) >
             kMostBarriersOfALoad * (kernel.stalls->executions_of(OpKind::kLoad) +
                                     kernel.stalls->executions_of(OpKind::kAsyncCopy));
}

// Each lane follows a chain of its own length, so several at once would all wait for the longest.
bool follows_uneven_chains(const KernelProfile& kernel, const InFlight& flight) {
  return 2 * flight.active_lanes < kWarpSize && split_of_main_loops(kernel) == Split::kNone;
}

std::optional<Cause> memory_latency(const KernelProfile& kernel) {
  const AccountRow* row = kernel.account.largest_row_of(Mechanism::kMemoryLatency);
  // Without counters, that it waits is a guess.
  if (row == nullptr || kernel.group->counters == nullptr) return std::nullopt;
  const std::optional<Latency> latency = latency_of(kernel);
  // Without the code, so is what holds the loads back.
  if (!latency || kernel.group->addresses->outline.empty() ||
      latency->flight.bytes > kEnoughInFlight * latency->flight.needed_bytes)
    return std::nullopt;
  // Its loads then mostly hit in a cache, which has all the requests that it can take.
  const InFlight& flight = latency->flight;
  if (flight.resident_warps * flight.active_lanes * flight.bytes_per_thread > flight.needed_bytes &&
      flight.bytes < kLeastNewOfBusyLoads * flight.needed_bytes)
    return std::nullopt;
  if (waits_behind_other_work(kernel) || follows_uneven_chains(kernel, flight)) return std::nullopt;
  Finding finding = about_kernel(kernel, "waiting for memory");
  finding.location = row->location;
  finding.evidence = {
      fmt::format(
          "For {} of the time, its warps wait for loads while the memory has too little to do.",
          format_percent(kernel.account.time_of(Mechanism::kMemoryLatency) / kernel.time)),
      latency->sentences};
  finding.fix = kernel.is_triton() ? fix_in_triton_for(*latency) : fix_for(*latency);
  if (latency->limiter != FlightLimiter::kFewBlocks && kernel.occupancy.waves < kFarFromFull)
    finding.fix += " If a block's work can be split, more blocks gain more.";
  finding.measurements = {{"in_flight_bytes", latency->flight.bytes},
                          {"needed_bytes", latency->flight.needed_bytes}};
  return Cause{.finding = finding,
               .relief = latency->relief,
               .least_gain = kLeastGeneralGain,
               .gain_to_warn =
                   flight.bytes < flight.needed_bytes ? kClearlyWorthwhile : kGainIfEnoughInFlight};
}

}  // namespace

const KernelRule kMemoryLatency{.id = "memory-latency",
                                .check = memory_latency,
                                .is_general = true,
                                .reshapes = Reshape::kBlock,
                                .needs = {View::kAddresses, View::kCounters}};

}  // namespace bwprobe::rules
