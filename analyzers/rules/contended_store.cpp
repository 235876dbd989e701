#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

constexpr std::size_t kFewestBlocks = 3;
constexpr double kLeastOfTheTime = 0.4;

bool goes_to_one_address(const AddressSample& sample, const InstructionStats& store) {
  std::set<std::uint64_t> blocks;
  for (const WarpTrace& warp : sample.warps) {
    if (trace_of(warp, store.index) != nullptr) blocks.insert(warp.block);
  }
  return store.highest - store.lowest < kSectorBytes && blocks.size() >= kFewestBlocks;
}

std::optional<Cause> contended_store(const KernelProfile& kernel) {
  const InstructionStats* busiest = nullptr;
  for (const InstructionStats& stats : kernel.instructions) {
    if (stats.is(Space::kGlobal) && stats.is(Operation::kStore) &&
        (busiest == nullptr || stats.requests > busiest->requests) &&
        goes_to_one_address(*kernel.group->addresses, stats))
      busiest = &stats;
  }
  if (busiest == nullptr || !kernel.stalls) return std::nullopt;
  // They take their turns in one slice of L2, as atomics do.
  const Waste turns{.atomic_turns = busiest->requests};
  const double waiting = kernel.account.time_of(Mechanism::kMemoryLatency) +
                         kernel.account.time_of(Mechanism::kWastedBytes);
  if (std::min(cost_of(kernel, turns), waiting) < kLeastOfTheTime * kernel.time)
    return std::nullopt;
  Finding finding = about_kernel(kernel, "contended store");
  finding.location = kernel.location_of(*busiest->instruction);
  finding.evidence = {fmt::format(
      "About {:.0f} times a launch, a warp stores to one and the same address. Those stores take "
      "turns, and the loads wait behind them.",
      busiest->requests)};
  finding.fix = "load the value first, and store only if it is not yet what you would store.";
  finding.measurements = {{"stores", busiest->requests}};
  return Cause{.finding = finding,
               .relief = {.share_of_launch = 1 - waiting / kernel.time, .waste = turns},
               .least_gain = kClearlyWorthwhile};
}

}  // namespace

const KernelRule kContendedStore{.id = "contended-store",
                                 .check = contended_store,
                                 .lowers = kMemoryPath,
                                 .needs = {View::kAddresses, View::kCounters}};

}  // namespace bwprobe::rules
