#include "analyzers/rules/latency.h"

namespace bwprobe::rules {
namespace {

constexpr double kMostTrips = 0.4;
constexpr double kHalfFull = 0.5;
constexpr double kNearlyFull = 0.9;
constexpr double kNearlyAllLanes = 0.75;
// However many bytes are in flight, few kernels come nearer than this to their busiest unit.
constexpr double kWaitingThatStays = 0.2;
// Registers hold both the warps and their loads in flight, so more of one means less of the other.
constexpr double kInReachWithoutRegisters = 0.5;
constexpr double kFewLanes = 8;
constexpr double kInReachOfFewLanes = 0.5;
constexpr double kFewBlocksOfAnSm = 2;
// By four loads in flight for each one now.
constexpr double kTripsSaved = 0.75;
// Of a launch, at most.
constexpr double kSavedByOneTileMore = 0.35;

FlightLimiter limiter_of(const KernelProfile& kernel, const InFlight& flight) {
  const Occupancy& occupancy = kernel.occupancy;
  // Room for more blocks helps only if some have to wait for it.
  if (occupancy.theoretical <= kHalfFull && occupancy.waves >= kNearlyFull &&
      flight.bytes < flight.needed_bytes)
    return FlightLimiter::kOccupancy;
  if (flight.follows_barrier.share >= kMostTrips) return FlightLimiter::kBarriers;
  if (flight.follows_store.share >= kMostTrips) return FlightLimiter::kStores;
  if (flight.needs_earlier_load.share >= kMostTrips) return FlightLimiter::kDependentLoads;
  return occupancy.waves < kHalfFull ? FlightLimiter::kFewBlocks : FlightLimiter::kFewLoads;
}

std::string on_line(const InstructionStats* access) {
  const Location& at = access->instruction->location;
  return at.has_line() ? fmt::format(" on line {}", at.line) : "";
}

std::string describe_limiter(const KernelProfile& kernel, const InFlight& flight,
                             FlightLimiter limiter) {
  switch (limiter) {
    case FlightLimiter::kOccupancy:
      return fmt::format(" With {}, an SM holds {} of its warps.",
                         describe_occupancy_limiter(kernel),
                         format_percent(kernel.occupancy.theoretical));
    case FlightLimiter::kDependentLoads:
      return fmt::format(" The load{} cannot start until the load{} has brought its address.",
                         on_line(flight.needs_earlier_load.load),
                         on_line(flight.needs_earlier_load.cause));
    case FlightLimiter::kStores:
      return fmt::format(
          " The load{} is not moved before the store{}, which might write the same memory.",
          on_line(flight.follows_store.load), on_line(flight.follows_store.cause));
    case FlightLimiter::kBarriers:
      return fmt::format(
          " The load{} starts only after a barrier, so a block loads and computes in turn.",
          on_line(flight.follows_barrier.load));
    default:
      return "";
  }
}

double time_with_enough_in_flight(const KernelProfile& kernel, const Latency& latency) {
  const Account& account = kernel.account;
  const double on_loads = account.time_of(Mechanism::kMemoryLatency);
  // Warps at a barrier wait for those whose loads are late.
  const double at_barriers = account.time_of(Mechanism::kBarriers);
  const double busiest = std::max(kernel.memory_floor, kernel.costs.most_of(~Resources()));
  const double by_littles_law =
      kernel.memory_floor * latency.flight.needed_bytes / std::max(latency.flight.bytes, 1.0);
  // One block of an SM already loads while another works.
  const bool is_hidden_by_other_blocks =
      latency.limiter == FlightLimiter::kBarriers &&
      std::min(kernel.occupancy.waves, 1.0) * kernel.occupancy.blocks_per_sm > kFewBlocksOfAnSm;
  // Then the warps' other work also holds up their next loads, and would be hidden behind them.
  if (on_loads > at_barriers &&
      on_loads + at_barriers > kHalfFull * (kernel.time - kernel.memory_floor) &&
      by_littles_law >= kernel.time && latency.limiter != FlightLimiter::kBarriers &&
      kernel.costs.busiest() == Resource::kDram)
    return std::max((1 + kWaitingThatStays) * busiest, (1 - kTripsSaved) * kernel.time);
  // Triton's compiler keeps several stages in flight.
  const double most_saved = latency.limiter == FlightLimiter::kBarriers && !kernel.is_triton()
                                ? kSavedByOneTileMore
                                : kTripsSaved;
  const double waiting =
      on_loads +
      (latency.limiter == FlightLimiter::kBarriers && !is_hidden_by_other_blocks ? at_barriers : 0);
  return kernel.time -
         std::clamp(latency.share_in_reach * waiting - kWaitingThatStays * busiest, 0.0,
                    std::min(kTripsSaved * latency.flight.unloaded_time, most_saved * kernel.time));
}

}  // namespace

std::string describe_occupancy_limiter(const KernelProfile& kernel) {
  const KernelShape& shape = kernel.shape();
  switch (kernel.occupancy.limiter) {
    case Limiter::kRegisters:
      return fmt::format("{} registers a thread", shape.registers);
    case Limiter::kSharedMemory:
      return fmt::format("{} of shared memory a block", format_bytes(shape.shared_bytes));
    default:
      return fmt::format("blocks of only {} threads", shape.block.count());
  }
}

std::optional<Latency> latency_of(const KernelProfile& kernel) {
  const std::optional<InFlight>& flight = kernel.in_flight;
  if (!flight) return std::nullopt;
  Latency latency{*flight, limiter_of(kernel, *flight)};
  if (latency.limiter == FlightLimiter::kOccupancy &&
      kernel.occupancy.limiter == Limiter::kRegisters &&
      flight->bytes_per_thread > 2 * kWidestAccess)
    latency.share_in_reach = kInReachWithoutRegisters;
  // The few lanes that work have short loops of their own, with few loads to issue together.
  if (flight->active_lanes < kFewLanes) latency.share_in_reach = kInReachOfFewLanes;
  latency.sentences = fmt::format(
      "A thread loads {} before it waits{}. That keeps at most {} of new data in flight, and this "
      "GPU needs about {}.{}",
      format_bytes(std::round(flight->bytes_per_thread)),
      flight->active_lanes < kNearlyAllLanes * kWarpSize
          ? fmt::format(", and only {:.0f} of a warp's 32 lanes take part", flight->active_lanes)
          : "",
      format_bytes(flight->bytes), format_bytes(flight->needed_bytes),
      describe_limiter(kernel, *flight, latency.limiter));
  if (kernel.occupancy.waves < kHalfFull) {
    latency.sentences += fmt::format(" Its {} take up only {} of the GPU's room for them.",
                                     format_count(kernel.shape().grid.count(), "block"),
                                     format_percent(kernel.occupancy.waves));
  }
  latency.relief = {.gives_threads_more = true,
                    .share_of_launch = time_with_enough_in_flight(kernel, latency) / kernel.time,
                    .is_rough = true};
  return latency;
}

}  // namespace bwprobe::rules
