#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

constexpr double kFewestUpdates = 4;
// A thread can spare about 32 registers.
constexpr double kMostBytesOfThread = 128;

// Whether any sampled thread stores where another does.
bool is_shared_by_threads(const AddressSample& sample, const ArrayTraffic& array) {
  std::set<std::uint32_t> stores;
  for (const InstructionStats* access : array.accesses) stores.insert(access->index);
  std::map<std::uint64_t, std::pair<const WarpTrace*, std::uint32_t>> owners;
  for (const WarpTrace& warp : sample.warps) {
    for (const InstructionTrace& trace : warp.traces) {
      if (!stores.contains(trace.instruction)) continue;
      for (const Request& request : trace.requests) {
        for (const auto& [lane, address] : request.lane_addresses()) {
          const std::pair thread(&warp, lane);
          if (owners.try_emplace(address, thread).first->second != thread) return true;
        }
      }
    }
  }
  return false;
}

// The totals of a launch are estimates, and the sampled warps show it.
bool stores_again(const AddressSample& sample, const ArrayTraffic& array) {
  return std::ranges::any_of(sample.warps, [&](const WarpTrace& warp) {
    std::set<std::uint64_t> stored;
    for (const InstructionTrace& trace : warp.traces) {
      if (std::ranges::count(array.accesses, trace.instruction, &InstructionStats::index) == 0)
        continue;
      // Only the first few requests are kept, and a loop may come back later.
      if (trace.executions > trace.requests.size()) return true;
      for (const Request& request : trace.requests) {
        if (!stored.insert(request.first).second) return true;
      }
    }
    return false;
  });
}

std::optional<Cause> global_accumulation(const KernelProfile& kernel) {
  if (!kernel.traffic->is_measured) return std::nullopt;
  const auto array = std::ranges::find_if(kernel.arrays, [&](const ArrayTraffic& one) {
    const double distinct = std::min(one.distinct, kernel.traffic->useful.written);
    return one.accesses[0]->is(Operation::kStore) && one.requested >= kFewestUpdates * distinct &&
           distinct > 0 && distinct <= kMostBytesOfThread * kernel.threads();
  });
  if (array == kernel.arrays.end() || !stores_again(*kernel.group->addresses, *array) ||
      is_shared_by_threads(*kernel.group->addresses, *array))
    return std::nullopt;
  const InstructionStats& store = *array->accesses[0];
  if (kernel.is_deep_in_library(store)) return std::nullopt;
  // Registers cannot be indexed, so each element that the data may pick needs one of its own.
  if (store.is_gather && array->size > kMostBytesOfThread * kernel.threads()) return std::nullopt;
  const double updates =
      array->requested / std::min(array->distinct, kernel.traffic->useful.written);
  Finding finding = about_kernel(kernel, "accumulating in global memory");
  finding.location = kernel.location_of(*store.instruction);
  finding.evidence = {fmt::format(
      "Each thread stores to its own few elements about {} times, and each store goes to L2 and "
      "holds up the loads after it.",
      format_number(updates))};
  finding.fix = "keep the running values in registers, and store each once, after the loop.";
  finding.measurements = {{"stores_per_element", updates}};
  // All loads of the loop wait for the store, so all waiting is at stake.
  const Accesses own = accesses_to_array_of(kernel, store);
  const double time = kernel.account.time_of(Mechanism::kMemoryLatency) +
                      kernel.account.time_of(Mechanism::kUnknown) +
                      time_on(kernel, own, {Mechanism::kWastedBytes});
  // The other arrays' sectors still pass through L1.
  double sectors = 0;
  double own_sectors = 0;
  for (const InstructionStats& stats : kernel.instructions) sectors += stats.global.sectors;
  for (const InstructionStats* access : own) own_sectors += access->global.sectors;
  return Cause{.finding = finding,
               .relief = {.only_partly = {Resource::kL1},
                          .their_share = 1 - own_sectors / sectors,
                          .share_of_launch = 1 - time / kernel.time},
               .least_gain = kWorthwhile,
               .gain_to_warn = kClearlyWorthwhile};
}

}  // namespace

const KernelRule kGlobalAccumulation{
    .id = "global-accumulation",
    .check = global_accumulation,
    .lowers = kMemoryPath,
    .needs = {View::kAddresses},
    .fix_in_triton = "keep the running values in a tensor, and tl.store it once, after the loop."};

}  // namespace bwprobe::rules
