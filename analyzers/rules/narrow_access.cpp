#include "analyzers/kernels/thread_loops.h"
#include "analyzers/kernels/warp_time.h"
#include "analyzers/rules/latency.h"

namespace bwprobe::rules {
namespace {

// Wider accesses need fewer instructions for indexing.
constexpr double kInstructionsLeft = 0.5;
constexpr double kMostOfTheBytes = 0.75;
// Such blocks still load and compute in turn, and so stay short of the ceiling.
constexpr double kMuchAtBarriers = 0.1;
constexpr double kFewestWaves = 0.4;

// An access whose place is looked up need not be aligned, nor followed by its neighbours.
bool can_be_widened(const InstructionStats& access) {
  return access.instruction->width <= 4 && !access.is(Operation::kAtomic) &&
         access.lane_stride == access.instruction->width && access.index_source == nullptr;
}

// Rows of an odd length, or that begin after a border, have no wide element at their start.
bool is_aligned(const KernelProfile& kernel, const InstructionStats& access) {
  int balance = 0;
  for (const WarpTrace& warp : kernel.group->addresses->warps) {
    const InstructionTrace* trace = trace_of(warp, access.index);
    if (trace == nullptr) continue;
    const Request& request = trace->requests[0];
    const std::uint64_t of_lane_0 =
        request.first - std::uint64_t{access.instruction->width} * std::countr_zero(request.lanes);
    balance += of_lane_0 % kWidestAccess == 0 ? 1 : -1;
  }
  return balance > 0;
}

// It stays in the caches, beside the data that streams by.
bool is_table(const KernelProfile& kernel, const ArrayTraffic& array) {
  constexpr double kShareOfData = 0.01;
  return array.is_read && array.size < kShareOfData * kernel.traffic->useful.total() &&
         array.requested > kReadsAgain * array.distinct;
}

// At most, a thread has all such accesses of its busiest loop in flight at once.
double bytes_in_flight(const KernelProfile& kernel, const InstructionStats& main) {
  double bytes = 0;
  for (const ArrayTraffic& array : kernel.arrays) {
    for (const InstructionStats* access : array.accesses) {
      if (access->is(main.instruction->operation) && 2 * access->requests > main.requests &&
          !is_table(kernel, array))
        bytes += access->instruction->width;
    }
  }
  return bytes;
}

// Only a kernel that is as slow as its few bytes in flight predict is slow because of them.
bool is_held_back_by_width(const KernelProfile& kernel, std::uint32_t width) {
  constexpr double kWaitsForLoads = 0.2;
  if (kArithmetic.has(kernel.costs.busiest()) || kernel.costs.busiest() == Resource::kConstant) {
    if (kernel.share(Metric::kMemoryStallPercent).value_or(1) < kWaitsForLoads) return false;
  }
  // Less than a word a thread also costs an address for each few bytes.
  if (width < 4 && kBookkeeping.has(kernel.costs.limit())) return true;
  if (kernel.arithmetic_floor() > 0)
    return kernel.arithmetic_floor() < kSaturated * kernel.time &&
           kernel.share(Metric::kL1Percent).value_or(0) < kSaturated;
  return kernel.time <=
         kNear * std::max(kernel.floor_with_same_threads(), kernel.costs[Resource::kBlockStarts]);
}

// Wider accesses shorten the waits in proportion, and leave the other work as it is.
double share_left(const KernelProfile& kernel, std::uint32_t width) {
  if (!kernel.stalls || kernel.costs.limit() == Resource::kBlockStarts) return 0;
  double other_work = 0;
  for (const AccountRow& row : kernel.account.rows) {
    const Mechanism by = row.mechanism;
    if ((is_arithmetic(by) && by != Mechanism::kInteger) || by == Mechanism::kAtomics ||
        by == Mechanism::kSharedMemory)
      other_work += row.time;
  }
  if (const std::optional<InFlight>& flight = kernel.in_flight)
    other_work +=
        std::max(kernel.account.time_of(Mechanism::kMemoryLatency) - flight->unloaded_time, 0.0);
  const double of_waits = static_cast<double>(width) / kWidestAccess;
  return std::max(of_waits + (1 - of_waits) * other_work / kernel.time,
                  kNear * time_in_shared_memory(kernel) / kernel.time);
}

// A block that loads a tile between barriers would load the same tile, with fewer threads.
bool loads_tile_by_tile(const KernelProfile& kernel) {
  const std::optional<Latency> latency = latency_of(kernel);
  return latency && latency->limiter == FlightLimiter::kBarriers;
}

// A thread that keeps a result of its own takes over other threads' work with their elements, so
// the grid shrinks. In a loop over all the data, it need not.
double waves_with_wider_threads(const KernelProfile& kernel, const InstructionStats& main) {
  const bool has_own_result =
      kernel.traffic->useful.written >= kernel.threads() &&
      split_of_loop_with(kernel, main) != Split::kUnknown &&
      std::ranges::none_of(kernel.instructions, [&](const auto& stats) {
        return !stats.is(Operation::kLoad) && 2 * stats.requests > main.requests;
      });
  return kernel.occupancy.waves *
         (has_own_result ? 1.0 * main.instruction->width / kWidestAccess : 1);
}

std::optional<Cause> narrow_access(const KernelProfile& kernel) {
  const InstructionStats* main = nullptr;
  double bytes = 0;
  double narrow_bytes = 0;
  for (const ArrayTraffic& array : kernel.arrays) {
    if (is_table(kernel, array)) continue;
    const bool has_aligned_rows = std::ranges::any_of(
        array.accesses, [&](const InstructionStats* one) { return is_aligned(kernel, *one); });
    for (const InstructionStats* access : array.accesses) {
      bytes += access->global.bytes;
      if (!can_be_widened(*access) || !has_aligned_rows) continue;
      narrow_bytes += access->global.bytes;
      const auto rank = [](const InstructionStats* one) {
        return std::pair(one->requests, one->is(Operation::kLoad));
      };
      if (main == nullptr || rank(access) > rank(main)) main = access;
    }
  }
  if (main == nullptr || narrow_bytes < kMostOfTheBytes * bytes) return std::nullopt;
  // No warp waits for a store.
  if (!main->is(Operation::kLoad) && kernel.stalls &&
      kernel.account.time_of(Mechanism::kMemoryLatency) >
          kernel.account.time_of(Mechanism::kStartingBlocks) + kernel.memory_floor / 2)
    return std::nullopt;
  // Then the threads wait for local memory, which wider accesses do not change.
  if (kernel.metric(Metric::kLocalLoads).value_or(0) > main->requests) return std::nullopt;
  // In a grid that is far from filling the GPU, fewer and wider threads have as little in flight.
  if (waves_with_wider_threads(kernel, *main) < kFewestWaves) return std::nullopt;
  // Many narrow accesses in flight are as good as a wide one.
  const double floor = std::max(kernel.memory_floor, kInstructionsLeft * kernel.arithmetic_floor());
  if (bytes_in_flight(kernel, *main) >= kWidestAccess || kernel.time < kWorthwhile * floor ||
      !is_held_back_by_width(kernel, main->instruction->width) || loads_tile_by_tile(kernel) ||
      bytes > kReadsAgain * kernel.traffic->useful.total()) {
    return std::nullopt;
  }

  const std::uint32_t width = main->instruction->width;
  Finding finding = about_kernel(kernel, "narrow access");
  finding.location = kernel.location_of(*main->instruction);
  const double starting = kernel.costs[Resource::kBlockStarts];
  finding.evidence = {fmt::format(
      "The accesses are coalesced, but this {} moves only {} a thread: {}.",
      noun_of(main->instruction->operation), format_count(width, "byte"),
      starting >= kSaturated * kernel.time
          ? fmt::format("that takes {}, and just to start them takes this GPU {}",
                        format_count(kernel.shape().grid.count(), "block"), format_time(starting))
          : "too few bytes are in flight to keep the memory busy")};
  finding.fix = fmt::format(
      "move 16 bytes a thread: {} elements at once, as a uint4 or float4{}.", kWidestAccess / width,
      starting >= kSaturated * kernel.time ? ", and launch fewer blocks to match" : "");
  finding.measurements = {{"access_bytes", width}};
  // A word per thread is how most kernels are written, and is short of the ceiling on fast GPUs.
  return Cause{.finding = finding,
               .relief = {.gives_threads_more = true,
                          .only_partly = kBookkeeping,
                          .their_share = kInstructionsLeft,
                          .share_of_launch = share_left(kernel, width),
                          .is_rough = kernel.account.time_of(Mechanism::kBarriers) >
                                      kMuchAtBarriers * kernel.time},
               .gain_to_warn = width < 4 ? kWorthwhile : gain_to_warn_of_ordinary_code(kernel)};
}

}  // namespace

const KernelRule kNarrowAccess{
    .id = "narrow-access",
    .check = narrow_access,
    .lowers = kBookkeeping |
              Resources{Resource::kL1, Resource::kL2, Resource::kBlockStarts, Resource::kConstant},
    .needs = {View::kAddresses},
    .fix_in_triton = "raise BLOCK or lower num_warps, until each thread has 16 bytes or more."};

}  // namespace bwprobe::rules
