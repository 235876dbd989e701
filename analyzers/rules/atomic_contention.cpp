#include "analyzers/kernels/atomic_queue.h"
#include "analyzers/kernels/in_flight.h"
#include "analyzers/kernels/polling.h"
#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

constexpr double kMost = 0.5;
constexpr std::uint64_t kFitsSharedMemory = 48 << 10;
// A kernel that already reduces before its atomics has done the main thing.
constexpr double kLoadsPerAtomicOfAReduction = 16;
constexpr double kSharedUpdatesOfAMerge = 8;
constexpr double kLeastGainOfAReduction = 2;
// Of an atomic's time, what it still takes once it no longer queues.
constexpr double kLeftOfSharedAtomics = 0.3;

constexpr const char* kCopyForEachBlock =
    "give each block its own copy in shared memory, and merge that once at the end.";
constexpr const char* kSeveralCopies =
    "the array is too large for shared memory: keep 32 copies of it, let blockIdx pick one, and "
    "add them up afterwards.";
constexpr const char* kReservePlaces =
    "threads use what the atomic returns. If it hands out places, count the block's items in "
    "shared memory, reserve them all with one atomic for each counter, and give each its place "
    "among them.";

// Then each thread needs a value of its own from it, such as a place in a list, and no sum will do.
bool has_its_result_used(const KernelProfile& kernel, const InstructionStats& atomic) {
  if (atomic.lanes < 2 * static_cast<double>(kernel.shape().grid.count())) return false;
  const std::vector<Op>& ops = kernel.group->addresses->outline;
  const std::uint64_t op = atomic.instruction->offset / kOpBytes;
  return op < ops.size() && ops[op].kind == OpKind::kAtomic && ops[op].result_holds != 0;
}

// Each fix merges updates, which would break a swap that claims a slot or takes a lock.
Cause unless_it_claims(const KernelProfile& kernel, const InstructionStats& atomic, Cause cause) {
  const std::vector<Op>& ops = kernel.group->addresses->outline;
  const std::uint64_t op = atomic.instruction->offset / kOpBytes;
  if (op < ops.size() && ops[op].kind == OpKind::kCompareAndSwap && !retries_arithmetic(ops, op)) {
    cause.finding.fix.insert(0, "if this compare-and-swap only updates a sum or an extreme, ");
    cause.gain_to_warn = kNeverAWarning;
  }
  return cause;
}

bool is_in_a_loop(const AddressSample& sample, const InstructionStats& atomic) {
  return std::ranges::any_of(sample.warps, [&](const WarpTrace& warp) {
    const InstructionTrace* trace = trace_of(warp, atomic.index);
    return trace != nullptr && trace->executions > 1;
  });
}

Cause in_global_memory(const KernelProfile& kernel, const AtomicQueue& queue) {
  double loads = 0;
  double shared_updates = 0;
  for (const InstructionStats& stats : kernel.instructions)
    shared_updates += stats.is(Space::kShared) && !stats.is(Operation::kLoad) ? stats.lanes : 0;
  for (const ArrayTraffic& array : kernel.arrays) {
    for (const InstructionStats* access : array.accesses)
      loads += array.is_read ? access->lanes : 0;
  }
  const bool reduces_first = queue.atomics < std::max(loads / kLoadsPerAtomicOfAReduction,
                                                      shared_updates / kSharedUpdatesOfAMerge);
  const bool is_large = queue.busiest->array_bytes > kFitsSharedMemory;
  // The few sampled warps may each have had their own part of a small array.
  const bool has_cold_ones = queue.hot_share < kMost && is_large;
  const bool has_one_address =
      queue.hot_addresses == 1 || queue.busiest->highest == queue.busiest->lowest;
  Finding finding = about_kernel(kernel, "contended atomics");
  finding.location = kernel.location_of(*queue.busiest->instruction);
  finding.evidence = {
      has_cold_ones
          ? fmt::format(
                "Most of its {:.0f} atomics a launch are spread out, but the rest queue up at a "
                "few addresses, for {} of the time.",
                queue.atomics,
                format_percent(kernel.account.time_of(Mechanism::kAtomics) / kernel.time))
      : queue.hot_addresses == 0
          ? fmt::format("{:.0f} atomics a launch queue up within {}.", queue.atomics,
                        format_bytes(static_cast<double>(queue.busiest->array_bytes)))
          : fmt::format("{:.0f} atomics a launch, from all blocks, queue up at {}{}.",
                        queue.atomics, queue.hot_addresses > 1 ? "about " : "",
                        format_count(queue.hot_addresses, "address"))};
  finding.fix =
      has_cold_ones ? "find the index that so many share. If it is padding, skip those updates; "
                      "otherwise sum them within the block first."
      : has_its_result_used(kernel, *queue.busiest) ? kReservePlaces
      : has_one_address && is_in_a_loop(*kernel.group->addresses, *queue.busiest)
          ? "keep a running value in a register, reduce it within the block after the loop, and do "
            "one atomic per block."
      : reduces_first
          ? "let each block take more of the data, so that there are fewer partial results to add."
      : !has_one_address && queue.busiest->lane_stride == 0
          ? "a warp's lanes mostly share an address: sum those with __match_any_sync and shuffles, "
            "and let one of them do the atomic."
      : !has_one_address && is_large ? kSeveralCopies
      : !has_one_address
          ? kCopyForEachBlock
          : "reduce within the warp and the block first, then do one atomic per block.";
  finding.measurements = {{"atomics", queue.atomics}, {"sampled_addresses", queue.hot_addresses}};
  // Each block still has its turn.
  const double share_that_stays = static_cast<double>(kernel.shape().grid.count()) / queue.atomics;
  // Among copies, each atomic still takes a turn at some slice of L2.
  const double if_spread =
      finding.fix == kSeveralCopies
          ? cost_of(kernel, {.atomic_turns = queue.atomics / kernel.ceilings.l2_slices()})
          : 0;
  return {
      .finding = finding,
      .relief = {.share_of_launch = std::max({share_of_same_trips(kernel), if_spread / kernel.time,
                                              reduces_first ? 0 : share_that_stays}),
                 .waste = Waste{.atomic_turns = queue.turns}},
      .least_gain = reduces_first ? kLeastGainOfAReduction : kWorthwhile};
}

// The widest stretch over which one of the sampled blocks spreads this atomic.
std::uint64_t reach_of_a_block(const AddressSample& sample, const Instruction& atomic) {
  std::map<std::uint64_t, std::set<std::uint64_t>> by_block;
  for (const WarpTrace& warp : sample.warps) {
    for (const InstructionTrace& trace : warp.traces) {
      if (&sample.instructions[trace.instruction] != &atomic) continue;
      for (const Request& request : trace.requests) {
        for (const std::uint64_t address : request.addresses())
          by_block[warp.block].insert(address);
      }
    }
  }
  std::uint64_t reach = 0;
  for (const auto& [block, addresses] : by_block)
    reach = std::max(reach, *addresses.rbegin() - *addresses.begin() + atomic.width);
  return reach;
}

// They need not queue to be slow: each lane's goes to L2 by itself.
std::optional<Cause> on_a_small_table(const KernelProfile& kernel, const InstructionStats& atomic,
                                      double time) {
  constexpr double kFewestUpdatesOfAnEntry = 8;
  // A lone lane's atomics are those of a block that has merged its own already.
  if (!atomic.is(Space::kGlobal) || atomic.lane_stride || atomic.lanes < 2 * atomic.requests)
    return std::nullopt;
  const std::uint64_t reach = reach_of_a_block(*kernel.group->addresses, *atomic.instruction);
  double bytes_updated = 0;
  Accesses updates;
  for (const InstructionStats& stats : kernel.instructions) {
    if (!stats.is(Operation::kAtomic) ||
        stats.instruction->location != atomic.instruction->location)
      continue;
    updates.push_back(&stats);
    bytes_updated += stats.lanes * stats.instruction->width;
  }
  if (reach > kFitsSharedMemory ||
      bytes_updated <
          kFewestUpdatesOfAnEntry * static_cast<double>(reach * kernel.shape().grid.count()))
    return std::nullopt;
  Finding finding = about_kernel(kernel, "atomics on a small table in global memory");
  finding.location = kernel.location_of(*atomic.instruction);
  finding.evidence = {
      fmt::format("This atomic takes {} of the time, and a block's all fall within {}.",
                  format_percent(time / kernel.time), format_bytes(static_cast<double>(reach)))};
  finding.fix = has_its_result_used(kernel, atomic) ? kReservePlaces : kCopyForEachBlock;
  return unless_it_claims(kernel, atomic,
                          {.finding = finding,
                           .relief = {.is_rough = true, .lines = lines_of(kernel, updates)},
                           .least_gain = kClearlyWorthwhile});
}

// Lanes of one warp that share an address take turns, even if no other warp comes there.
std::optional<Cause> within_warps(const KernelProfile& kernel) {
  if (!kernel.stalls) return std::nullopt;
  const InstructionStats* costliest = nullptr;
  double time = 0;
  for (const InstructionStats& stats : kernel.instructions) {
    if (!stats.is(Operation::kAtomic)) continue;
    const double own = time_on(kernel, {&stats}, {Mechanism::kAtomics});
    // A line's atomics all have its time, and an unrolled loop's remainder may hardly run.
    if (costliest == nullptr || std::pair(own, stats.lanes) > std::pair(time, costliest->lanes))
      std::tie(costliest, time) = std::pair(&stats, own);
  }
  if (costliest == nullptr || time < kMost * kernel.time) return std::nullopt;
  const std::vector<std::uint64_t> addresses = costliest->example->addresses();
  const std::size_t distinct = std::set(addresses.begin(), addresses.end()).size();
  if (2 * distinct > addresses.size()) return on_a_small_table(kernel, *costliest, time);
  const bool is_shared = costliest->is(Space::kShared);
  const double left = is_shared
                          ? kLeftOfSharedAtomics
                          : static_cast<double>(distinct) / static_cast<double>(addresses.size());
  Finding finding = about_kernel(kernel, "contended atomics");
  finding.location = kernel.location_of(*costliest->instruction);
  finding.evidence = {
      fmt::format("This atomic{} takes {} of the time: {} lanes of a warp meet at {}.",
                  is_shared ? " in shared memory" : "", format_percent(time / kernel.time),
                  addresses.size(), format_count(distinct, "address"))};
  finding.fix =
      "combine the lanes that share an address first, in registers or with shuffles, and "
      "let one of them do the atomic.";
  return unless_it_claims(kernel, *costliest,
                          {.finding = finding,
                           .relief = {.also_lowers = kBookkeeping,
                                      .share_of_launch = 1 - (1 - left) * time / kernel.time},
                           .least_gain = kClearlyWorthwhile});
}

std::optional<Cause> atomic_contention(const KernelProfile& kernel) {
  if (waits_for_other_blocks(kernel)) return std::nullopt;
  const std::optional<AtomicQueue> queue = atomic_queue_of(kernel);
  if (queue && cost_of(kernel, {.atomic_turns = queue->turns}) >= kMost * kernel.time)
    return unless_it_claims(kernel, *queue->busiest, in_global_memory(kernel, *queue));
  return within_warps(kernel);
}

}  // namespace

const KernelRule kAtomicContention{
    .id = "atomic-contention",
    .check = atomic_contention,
    .lowers = kMemoryPath | Resources{Resource::kAtomics},
    .needs = {View::kAddresses},
    .fix_for_caller =
        "many updates go to one element: sort by index and reduce each run, or use a reduction"};

}  // namespace bwprobe::rules
