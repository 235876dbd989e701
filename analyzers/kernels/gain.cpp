#include "analyzers/kernels/gain.h"

#include <cmath>

#include "analyzers/kernels/claimed_lines.h"

namespace bwprobe {
namespace {

// A sector that is alone in its cache line takes as long in L1 as the line's four would.
constexpr double kL1CyclesPerLoneSector = 4;
// Of the time that DRAM would take for it. Misaligned copies lose this much on an H100 and an H200.
constexpr double kShareOfCachedSector = 0.15;

// The rates are good to a few percent, so less than this is no measure of what is left.
constexpr double kLeastRest = 0.1;

// Counters give a unit's time as a share of a peak, which few kernels come nearer to than this.
constexpr double kReachedOfPeak = 0.78;
// Whatever its size, a launch starts, and waits for a load or two and a store in turn.
constexpr double kStartAndFewTripsNs = 3 * kRampNs;

double time_without(const KernelProfile& kernel, const Waste& waste) {
  const double rest = kernel.time - cost_of(kernel, waste);
  return rest < kLeastRest * kernel.time ? 0 : rest;
}

double memory_floor_after(const KernelProfile& kernel, const Relief& relief) {
  if (relief.thread_bytes > 0)
    return (kernel.memory_floor - kernel.ceilings.ramp_ns()) /
               kernel.ceilings.share_with_thread_bytes(relief.thread_bytes) +
           kernel.ceilings.ramp_ns();
  return relief.gives_threads_more ? kernel.memory_floor : kernel.memory_floor_with_same_threads();
}

// What the account leaves, once the lines' accesses cost only their useful bytes.
double time_without_lines(const KernelProfile& kernel, const Relief& relief) {
  using enum Mechanism;
  // The other half works out addresses and goes with the accesses, but costs no more than they do.
  constexpr double kIntegerThatStays = 0.5;
  const ClaimedLines claimed(relief.lines);
  double own = 0;
  double others = 0;
  double integer = 0;
  double following = 0;  // Warps and SMs that wait for the rest, and so shrink with it.
  for (const AccountRow& row : kernel.account.rows) {
    const Mechanism by = row.mechanism;
    if (by == kUsefulBytes || by == kStartingBlocks) continue;
    if (by == kBarriers || by == kIdleSms) {
      following += by == kIdleSms && relief.adds_threads ? 0 : row.time;
    } else if (is_arithmetic(by)) {
      (by == kInteger ? integer : others) += row.time;
    } else {
      const double mended = !claimed.has(row)      ? 0
                            : by == kMemoryLatency ? relief.share_of_waits
                            : by == kSharedMemory  ? relief.share_of_banks
                                                   : 1;
      own += mended * row.time;
      others += (1 - mended) * row.time;
    }
  }
  others +=
      integer - (relief.keeps_accesses ? 0 : std::min((1 - kIntegerThatStays) * integer, own));
  return kernel.account.time_of(kUsefulBytes) + others +
         following * (others + 1) / (own + others + 1);
}

double time_without_cause(const KernelProfile& kernel, const Relief& relief) {
  const bool has_account = !relief.lines.empty() && kernel.stalls;
  // The cost of the waste is that on the SMs which have work now.
  const bool has_cost = relief.waste && !(has_account && relief.adds_threads);
  return std::max(has_account ? time_without_lines(kernel, relief) : 0,
                  has_cost ? time_without(kernel, *relief.waste) : 0);
}

}  // namespace

double cost_of(const KernelProfile& kernel, const Waste& waste) {
  const Rates& rates = kernel.rates;
  const double sm_cycles_per_ns = kernel.occupancy.busy_sms * kernel.ceilings.cycles_per_ns();
  // With few warps, each request's latency is paid in turn.
  const double warps_at_once = kernel.threads() / kWarpSize / std::max(kernel.occupancy.waves, 1.0);
  return std::max({waste.lone_sectors * rates.lone_sector_ns,
                   waste.lone_sectors * kL1CyclesPerLoneSector / sm_cycles_per_ns,
                   waste.requests / warps_at_once * rates.load_latency_ns,
                   waste.cached_sectors * kShareOfCachedSector * kSectorBytes / kernel.ceiling,
                   waste.bank_passes / sm_cycles_per_ns, waste.atomic_turns * rates.atomic_turn_ns,
                   waste.dram_bytes / kernel.ceilings.dram(0.5),
                   waste.blocks * rates.block_start_ns});
}

double time_after(const KernelProfile& kernel, Resources lowered, const Relief& relief) {
  const auto left_of = [&](Resources units) {
    return std::max(kernel.costs.most_of(units & ~(lowered | relief.also_lowers)),
                    relief.their_share * kernel.costs.most_of(units & relief.only_partly));
  };
  const double of_bytes =
      std::max(memory_floor_after(kernel, relief) * (relief.is_rough ? kWorthwhile : 1),
               left_of(kWithMeasuredRate));
  const double working = std::max(kernel.time - kernel.account.time_of(Mechanism::kIdleSms), 1.0);
  const auto at_reached_rate = [&](Resources units) {
    return left_of(units) / std::clamp(kernel.costs.most_of(units) / working, kReachedOfPeak, 1.0);
  };
  const double of_rest =
      std::max({at_reached_rate(~(kWithMeasuredRate | kArithmetic)), at_reached_rate(kArithmetic),
                relief.share_of_launch * kernel.time, time_without_cause(kernel, relief)});
  return std::min(std::max(of_bytes, std::hypot(of_rest, kStartAndFewTripsNs)),
                  std::max(kernel.time, 1.0));
}

}  // namespace bwprobe
