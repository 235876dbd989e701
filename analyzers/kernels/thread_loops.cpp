#include "analyzers/kernels/thread_loops.h"

#include <map>

namespace bwprobe {
namespace {

struct CodeLoop {
  std::int64_t first;
  std::int64_t last;
  std::span<const Op> body;  // Without the branch at `last`.
  Carried carried;

  [[nodiscard]] bool holds(const InstructionStats& access) const {
    const auto op = static_cast<std::int64_t>(access.instruction->offset / kOpBytes);
    return op >= first && op <= last;
  }
  [[nodiscard]] bool has(OpKind kind) const {
    return std::ranges::count(body, kind, &Op::kind) > 0;
  }
  [[nodiscard]] bool is_innermost() const {
    return std::ranges::count(body, Carried::kUnknown, &Op::carried) == std::ssize(body);
  }
  [[nodiscard]] bool fills_a_tile_first() const {
    const auto first_of = [&](OpKind kind) { return std::ranges::find(body, kind, &Op::kind); };
    return std::min(first_of(OpKind::kSharedStore), first_of(OpKind::kAsyncCopy)) <
           first_of(OpKind::kSharedLoad);
  }
};

// The innermost first.
std::vector<CodeLoop> loops_round(const std::vector<Op>& ops, std::uint64_t op) {
  constexpr std::size_t kDeepest = 16;
  std::vector<CodeLoop> loops;
  const auto inside = static_cast<std::int64_t>(op);
  for (std::int64_t at = inside; at < std::ssize(ops) && loops.size() < kDeepest; ++at) {
    const std::int64_t first = at + ops[at].jump;
    if (ops[at].carried != Carried::kUnknown && first <= inside)
      loops.push_back({first, at, {&ops[first], &ops[at]}, ops[at].carried});
  }
  return loops;
}

std::uint64_t main_op(const KernelProfile& kernel) {
  if (!kernel.stalls) {
    return std::ranges::max(kernel.instructions, {}, &InstructionStats::requests)
               .instruction->offset /
           kOpBytes;
  }
  std::vector<double> shares(kernel.stalls->ops().size());
  for (const Wait& wait : kernel.stalls->waits()) {
    if (kernel.stalls->ops()[wait.op].kind != OpKind::kBarrier &&
        !kernel.stalls->is_in_subroutine(wait.op))
      shares[wait.op] += wait.share;
  }
  return std::ranges::max_element(shares) - shares.begin();
}

// Whether a thread loads what it stored in an earlier round. An unrolled loop has several rounds in
// one, and there only the source's order tells them apart.
bool feeds_itself_through_memory(const KernelProfile& kernel, const CodeLoop& loop) {
  if (kernel.instructions.empty()) return false;
  const WarpTrace& warp = kernel.group->addresses->warps[0];
  using Moment = std::pair<std::size_t, std::uint64_t>;
  // With the line, by address and executions: the rounds of a rarer access are not known.
  std::map<std::tuple<Space, std::uint64_t, std::uint64_t>, std::pair<Moment, std::uint32_t>>
      stored;
  // An outer loop's rounds each fill their scratch arrays anew.
  const bool is_innermost = loop.is_innermost();
  for (const Operation operation : {Operation::kStore, Operation::kLoad}) {
    for (const InstructionStats& stats : kernel.instructions) {
      const bool is_wanted =
          (is_innermost || stats.is(Space::kGlobal)) && stats.is(operation) && loop.holds(stats);
      const InstructionTrace* trace = is_wanted ? trace_of(warp, stats.index) : nullptr;
      // One that stays in its place is a total.
      if (trace == nullptr || trace->requests.front().first == trace->requests.back().first)
        continue;
      const std::uint32_t line = stats.instruction->location.line;
      for (std::size_t round = 0; round < trace->requests.size(); ++round) {
        const Moment now{round, stats.instruction->offset};
        const std::tuple address(stats.instruction->space, trace->requests[round].first,
                                 trace->executions);
        if (operation == Operation::kStore) {
          stored.try_emplace(address, now, line);
        } else if (const auto store = stored.find(address); store != stored.end()) {
          const auto& [then, stores_line] = store->second;
          if (then < now && (then.first < round || (line != 0 && line <= stores_line))) return true;
        }
      }
    }
  }
  return false;
}

Split split_of(const KernelProfile& kernel, const CodeLoop& loop) {
  if (feeds_itself_through_memory(kernel, loop)) return Split::kNone;
  switch (loop.carried) {
    case Carried::kCounters:
      return Split::kFree;
    case Carried::kTotal:
      return Split::kWithTotals;
    case Carried::kRunningTotal:
      return Split::kAsScan;
    case Carried::kUnfollowed:
      return Split::kInDoubt;
    default:
      return Split::kNone;
  }
}

Split split_among_blocks(const KernelProfile& kernel, const CodeLoop& loop) {
  const bool loads = loop.has(OpKind::kLoad);
  const bool stores = loop.has(OpKind::kStore);
  // Each part can have a generator of its own. But beside loads, such integers may be a search's;
  // and if no round does anything with them, only the last is wanted, as of an iterated hash.
  if (loop.carried == Carried::kSequence) {
    const bool are_drawn = stores || loop.has(OpKind::kAtomic) || loop.has(OpKind::kFloat) ||
                           loop.has(OpKind::kDouble);
    return are_drawn && !loads ? Split::kFree : Split::kInDoubt;
  }
  if (loop.carried == Carried::kRecurrence) return Split::kNone;
  // Only the addresses show whether it reads its own results.
  return loads && stores && kernel.instructions.empty() ? Split::kIfItStreams
                                                        : split_of(kernel, loop);
}

}  // namespace

bool has_cooperating_threads(const KernelProfile& kernel) {
  return (!kernel.stalls && kernel.instructions.empty()) ||
         std::ranges::count(kernel.outline(), OpKind::kBarrier, &Op::kind) > 0;
}

Split split_of_main_loops(const KernelProfile& kernel) {
  if (!kernel.stalls && kernel.instructions.empty()) return Split::kUnknown;
  const std::vector<Op>& ops = kernel.outline();
  if (std::ranges::all_of(ops, [](const Op& op) { return op.carried == Carried::kUnknown; }))
    return Split::kUnknown;
  const std::uint64_t op = main_op(kernel);
  std::optional<Split> easiest;
  for (const CodeLoop& loop : loops_round(ops, op)) {
    // A block's threads may pass its state on through memory, and then no inner loop can leave the
    // block either.
    if (loop.has(OpKind::kBarrier)) {
      const bool recurs = loop.carried == Carried::kRecurrence;
      if (loop.fills_a_tile_first() && !recurs) return easiest.value_or(Split::kIfItStreams);
      return std::max(easiest.value_or(recurs ? Split::kNone : Split::kInDoubt), Split::kInDoubt);
    }
    if (kernel.stalls && kernel.stalls->is_deep_in_library(loop.last)) continue;
    const Split split = split_among_blocks(kernel, loop);
    easiest = std::min(easiest.value_or(split), split);
  }
  return easiest.value_or(Split::kInDoubt);
}

Split split_of_loop_with(const KernelProfile& kernel, const InstructionStats& access) {
  const std::vector<Op>& ops = kernel.group->addresses->outline;
  const std::vector<CodeLoop> loops = loops_round(ops, access.instruction->offset / kOpBytes);
  if (loops.empty()) return Split::kUnknown;
  const Split split = split_of(kernel, loops[0]);
  const bool keeps_only_the_end = split == Split::kNone && !loops[0].has(OpKind::kStore);
  return keeps_only_the_end || split == Split::kInDoubt ? Split::kUnknown : split;
}

}  // namespace bwprobe
