#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

// L2 takes the work for one cache line in turns: a turn for each sector
// of a request, and one more for each lane that shares its address with another.
constexpr std::uint64_t kLineBytes = 128;
constexpr double kLinesPerSlice = 2;  // At worst: a hash of the address picks the slice.
constexpr double kSlicesAtWork = 8;
constexpr double kMost = 0.5;
// Of the busiest slice's time. Below it, the counters show that atomics do not queue.
constexpr double kBusySlice = 0.15;
// A kernel that already reduces before its atomics has done the main thing.
constexpr double kLoadsPerAtomicOfAReduction = 16;
constexpr double kLeastGainOfAReduction = 2;

struct Targets {
  std::size_t addresses = 0;
  std::size_t lines = 0;
  double shared_share = 0;  // Of the sampled atomics, those on a line that several blocks use.
};

Targets targets_of(const AddressSample& sample, std::uint32_t instruction) {
  std::set<std::uint64_t> addresses;
  std::map<std::uint64_t, std::pair<std::set<std::uint64_t>, double>>
      users;  // Blocks and atomics, by line.
  double atomics = 0;
  for (const WarpTrace& warp : sample.warps) {
    for (const InstructionTrace& trace : warp.traces) {
      if (trace.instruction != instruction) continue;
      for (const Request& request : trace.requests) {
        for (const std::uint64_t address : request.addresses()) {
          addresses.insert(address);
          users[address / kLineBytes].first.insert(warp.block);
          ++users[address / kLineBytes].second;
          ++atomics;
        }
      }
    }
  }
  Targets targets{addresses.size(), users.size()};
  for (const auto& [line, user] : users)
    targets.shared_share += user.first.size() > 1 ? user.second / atomics : 0;
  return targets;
}

}  // namespace

std::optional<Cause> atomic_contention(const KernelProfile& kernel) {
  const InstructionStats* busiest = nullptr;
  double atomics = 0;
  double turns = 0;
  double loads = 0;
  for (const InstructionStats& stats : kernel.instructions) {
    if (stats.is(Space::kGlobal) && stats.is(Operation::kLoad)) loads += stats.lanes;
    if (!stats.is(Space::kGlobal) || !stats.is(Operation::kAtomic)) continue;
    atomics += stats.lanes;
    turns += stats.global.sectors + stats.lanes - stats.global.bytes / stats.instruction->width;
    if (busiest == nullptr || stats.lanes > busiest->lanes) busiest = &stats;
  }
  if (busiest == nullptr) return std::nullopt;
  const Targets targets = targets_of(*kernel.group->addresses, busiest->index);
  const Waste waste{.atomic_turns =
                        turns / std::clamp(static_cast<double>(targets.lines) / kLinesPerSlice, 1.0,
                                           kSlicesAtWork)};
  const bool reduces_first = atomics < loads / kLoadsPerAtomicOfAReduction;
  if (targets.shared_share < kMost || cost_of(kernel, waste) < kMost * kernel.time ||
      kernel.share(Metric::kAtomicPercent).value_or(1) < kBusySlice) {
    return std::nullopt;
  }

  Finding finding = about_kernel(kernel, "contended atomics");
  finding.location = kernel.location_of(*busiest->instruction);
  finding.evidence = {fmt::format("{:.0f} atomics a launch, from all blocks, queue up at {}{}.",
                                  atomics, targets.addresses > 1 ? "about " : "",
                                  format_count(targets.addresses, "address"))};
  finding.fix =
      reduces_first
          ? "let each block take more of the data, so that there are fewer partial results to add."
      : targets.addresses > 1
          ? "give each block its own copy in shared memory, and merge that once at the end."
          : "reduce within the warp and the block first, then do one atomic per block.";
  finding.measurements = {{"atomics", atomics}, {"sampled_addresses", targets.addresses}};
  return Cause{finding, {.waste = waste}, "", reduces_first ? kLeastGainOfAReduction : kWorthwhile};
}

}  // namespace bwprobe::rules
