#include "analyzers/kernels/atomic_queue.h"

#include <map>
#include <set>

namespace bwprobe {
namespace {

constexpr std::uint64_t kLineBytes = 128;
constexpr double kLinesPerSlice = 2;          // At worst: a hash of the address picks the slice.
constexpr double kShareOfSlicesAtWork = 0.2;  // While hot lines make warps wait.
constexpr double kUneven = 2;
// Of the busiest slice's time.
constexpr double kBusySlice = 0.15;
// Among so few sampled warps, a smaller share may have met by chance.
constexpr double kLeastHotShare = 0.1;
// A loop that only updates a value is this short. One that probes a table is longer, or has no
// floats.
constexpr std::uint32_t kLongestUpdate = 24;

struct LineUse {
  std::set<std::uint64_t> blocks;
  std::set<std::uint64_t> addresses;
  double atomics = 0;
};

std::map<std::uint64_t, LineUse> uses_of_lines(const AddressSample& sample,
                                               const InstructionStats& like) {
  std::map<std::uint64_t, LineUse> uses;
  for (const WarpTrace& warp : sample.warps) {
    for (const InstructionTrace& trace : warp.traces) {
      if (trace.instruction != like.index) continue;
      for (const Request& request : trace.requests) {
        for (const std::uint64_t address : request.addresses()) {
          LineUse& use = uses[address / kLineBytes];
          use.blocks.insert(warp.block);
          use.addresses.insert(address);
          ++use.atomics;
        }
      }
    }
  }
  return uses;
}

}  // namespace

bool retries_arithmetic(const std::vector<Op>& ops, std::uint64_t swap) {
  if (swap >= ops.size() || ops[swap].kind != OpKind::kCompareAndSwap) return false;
  for (std::uint64_t end = swap; end < std::min(ops.size(), swap + kLongestUpdate); ++end) {
    const std::uint64_t start = end + ops[end].jump;
    if (ops[end].kind != OpKind::kBranch || start > swap || end - start > kLongestUpdate) continue;
    return std::any_of(&ops[start], &ops[end], [](const Op& op) {
      return op.kind == OpKind::kFloat || op.kind == OpKind::kDouble;
    });
  }
  return false;
}

std::optional<AtomicQueue> atomic_queue_of(const KernelProfile& kernel) {
  AtomicQueue queue;
  for (const InstructionStats& stats : kernel.instructions) {
    if (!stats.is(Space::kGlobal) || !stats.is(Operation::kAtomic)) continue;
    queue.atomics += stats.lanes;
    queue.turns +=
        stats.global.sectors + stats.lanes - stats.global.bytes / stats.instruction->width;
    if (queue.busiest == nullptr || stats.lanes > queue.busiest->lanes) queue.busiest = &stats;
  }
  if (queue.busiest == nullptr || kernel.share(Metric::kAtomicPercent).value_or(1) < kBusySlice)
    return std::nullopt;
  double sampled = 0;
  double hot = 0;
  double hot_lines = 0;
  for (const auto& [line, use] : uses_of_lines(*kernel.group->addresses, *queue.busiest)) {
    sampled += use.atomics;
    if (use.blocks.size() < 2) continue;
    hot += use.atomics;
    ++hot_lines;
    queue.hot_addresses += use.addresses.size();
  }
  queue.hot_share = hot / sampled;
  // The sampled warps may all have missed a hot address, which the busiest slice then gives away.
  const double if_even = queue.turns * kernel.rates.atomic_turn_ns / kernel.ceilings.l2_slices();
  if (queue.hot_share < kLeastHotShare && kernel.costs[Resource::kAtomics] < kUneven * if_even)
    return std::nullopt;
  const double slices =
      std::min(hot_lines / kLinesPerSlice, kShareOfSlicesAtWork * kernel.ceilings.l2_slices());
  queue.turns *= queue.hot_share / std::max(slices, 1.0);
  // The counter is of the busiest slice too, and exact.
  queue.turns =
      std::max(queue.turns, kernel.costs[Resource::kAtomics] / kernel.rates.atomic_turn_ns);
  return queue;
}

}  // namespace bwprobe
