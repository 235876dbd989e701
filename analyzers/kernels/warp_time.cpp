#include "analyzers/kernels/warp_time.h"

#include <set>

namespace bwprobe {
namespace {

Mechanism mechanism_of(OpKind kind) {
  using enum OpKind;
  switch (kind) {
    case kFloat:
      return Mechanism::kFloat;
    case kDouble:
      return Mechanism::kDouble;
    case kSpecialFunction:
      return Mechanism::kSpecialFunction;
    case kTensor:
      return Mechanism::kTensor;
    case kLoad:
    case kStore:
    case kAsyncCopy:
    case kTexture:
      return Mechanism::kMemoryLatency;
    case kLocalLoad:
    case kLocalStore:
      return Mechanism::kLocalMemory;
    case kAtomic:
    case kCompareAndSwap:
    case kSharedAtomic:
    case kSharedCompareAndSwap:
      return Mechanism::kAtomics;
    case kSharedLoad:
    case kSharedStore:
    case kShuffle:
      return Mechanism::kSharedMemory;
    case kConstantLoad:
      return Mechanism::kConstantMemory;
    case kBarrier:
    case kArrival:
    case kFence:
    case kSleep:
      return Mechanism::kBarriers;
    default:
      return Mechanism::kInteger;
  }
}

Mechanism mechanism_of(Resource unit) {
  switch (unit) {
    case Resource::kL1:
      return Mechanism::kSharedMemory;
    case Resource::kConstant:
      return Mechanism::kConstantMemory;
    case Resource::kFloat:
      return Mechanism::kFloat;
    case Resource::kDouble:
      return Mechanism::kDouble;
    case Resource::kSpecialFunction:
      return Mechanism::kSpecialFunction;
    case Resource::kTensor:
      return Mechanism::kTensor;
    default:
      return Mechanism::kInteger;
  }
}

// Its waits go to the units behind it, by how busy they are.
void add_shared_queue(const KernelProfile& kernel, const StallProfile& stalls, double share,
                      WarpTime& time) {
  Ledger banks = banks_by_passes(kernel);
  Ledger functions(kernel);
  Ledger constants(kernel);
  for (std::uint32_t op = 0; op < stalls.ops().size(); ++op) {
    const OpKind kind = stalls.ops()[op].kind;
    const bool is_unsampled =
        kernel.instructions.empty() && mechanism_of(kind) == Mechanism::kSharedMemory;
    if (kind == OpKind::kShuffle || is_unsampled)
      banks.add_op(Mechanism::kSharedMemory, stalls.executions(op), op);
    if (kind == OpKind::kSpecialFunction)
      functions.add_op(Mechanism::kSpecialFunction, stalls.executions(op), op);
    if (stalls.ops()[op].note == CodeKind::kIndexedConstant)
      constants.add_op(Mechanism::kConstantMemory, stalls.executions(op), op);
  }
  const double in_banks = banks.sum() > 0 ? time_in_shared_memory(kernel) : 0;
  const double in_functions = functions.sum() > 0 ? kernel.costs[Resource::kSpecialFunction] : 0;
  const double in_constants = constants.sum() > 0 ? kernel.costs[Resource::kConstant] : 0;
  const double in_l1 = kernel.costs[Resource::kL1] - in_banks + 1;
  const double scale = share / (in_banks + in_functions + in_constants + in_l1);
  time.in_sm.add_scaled(banks, scale * in_banks, Mechanism::kSharedMemory);
  time.in_sm.add_scaled(functions, scale * in_functions, Mechanism::kSpecialFunction);
  time.in_sm.add_scaled(constants, scale * in_constants, Mechanism::kConstantMemory);
  time.queueing_for_memory += scale * in_l1;
}

void add_waits(const KernelProfile& kernel, const StallProfile& stalls, WarpTime& time) {
  using enum Wait::For;
  // A generic access may turn out to be to shared memory.
  std::set<std::uint64_t> shared;
  for (const InstructionStats& stats : kernel.instructions) {
    if (stats.is(Space::kShared)) shared.insert(stats.instruction->offset / kOpBytes);
  }
  // Behind busy banks every access waits, and not only those that keep them busy.
  const bool are_banks_busy = saturates_shared_memory(kernel);
  double in_shared_queue = 0;
  for (const auto& [op, reason, share] : stalls.waits()) {
    OpKind kind = stalls.ops()[op].kind;
    if (kind >= OpKind::kLoad && kind <= OpKind::kCompareAndSwap && shared.contains(op))
      kind = kind <= OpKind::kStore ? OpKind::kSharedLoad : OpKind::kSharedAtomic;
    // Reading a parameter is as quick as reading a special register, unless the queue is full.
    if (kind == OpKind::kConstantLoad && stalls.ops()[op].note == CodeKind{})
      kind = OpKind::kInteger;
    const bool is_shared_atomic =
        kind == OpKind::kSharedAtomic || kind == OpKind::kSharedCompareAndSwap;
    if (reason == kFetch) {
      time.in_sm.add_op(Mechanism::kInstructionFetch, share, op);
    } else if (reason == kMemoryQueue) {
      time.queueing_for_memory += share;
    } else if ((reason == kSharedQueue && !is_shared_atomic) ||
               (reason == kResult && kind == OpKind::kInteger) ||
               (are_banks_busy && mechanism_of(kind) == Mechanism::kSharedMemory)) {
      in_shared_queue += share;
    } else if (reason == kResult && kind == OpKind::kCall) {
      time.in_sm.add_op(Mechanism::kUnknown, share, op);
    } else {
      const bool leaves_sm = kind >= OpKind::kLoad && kind <= OpKind::kLocalStore;
      (leaves_sm ? time.awaiting_memory : time.in_sm).add_op(mechanism_of(kind), share, op);
    }
  }
  add_shared_queue(kernel, stalls, in_shared_queue, time);
}

// The counters say which unit is busiest, and not on which line.
void add_estimates(const KernelProfile& kernel, WarpTime& time) {
  const double on_sm_units = kernel.costs.most_of(kArithmetic | Resources{Resource::kConstant});
  const double in_shared = time_in_shared_memory(kernel);
  const double on_memory =
      std::min(kernel.share(Metric::kMemoryStallPercent)
                   .value_or(1 - std::min(std::max(on_sm_units, in_shared) / kernel.time, 1.0)),
               1.0);
  const double at_barriers =
      std::min(kernel.share(Metric::kBarrierStallPercent).value_or(0), 1 - on_memory);
  Ledger banks = banks_by_passes(kernel);
  time.awaiting_memory.add_scaled(loads_by_sectors(kernel), on_memory, Mechanism::kMemoryLatency);
  time.in_sm.add(Mechanism::kBarriers, at_barriers, kernel.location());

  const double rest = 1 - on_memory - at_barriers;
  const double banks_part = in_shared / std::max(in_shared + on_sm_units, 1.0);
  time.in_sm.add_scaled(banks, rest * banks_part, Mechanism::kSharedMemory);
  const Mechanism unit =
      mechanism_of(kernel.costs.busiest(kPipelines | Resources{Resource::kConstant}));
  Ledger lines(kernel);
  for (const LineCount& line : kernel.counted_lines)
    lines.add(unit, static_cast<double>(line.instructions), kernel.line_or_whole(line.location));
  time.in_sm.add_scaled(lines, rest * (1 - banks_part), unit);
}

}  // namespace

WarpTime::WarpTime(const KernelProfile& kernel) : awaiting_memory(kernel), in_sm(kernel) {
  if (kernel.stalls) {
    add_waits(kernel, *kernel.stalls, *this);
  } else if (kernel.group->counters != nullptr) {
    add_estimates(kernel, *this);
  }
}

Ledger loads_by_sectors(const KernelProfile& kernel) {
  Ledger loads(kernel);
  for (const InstructionStats& stats : kernel.instructions) {
    if (stats.is(Space::kGlobal) && !stats.is(Operation::kStore))
      loads.add(stats.is(Operation::kLoad) ? Mechanism::kMemoryLatency : Mechanism::kAtomics,
                stats.global.sectors, *stats.instruction);
  }
  return loads;
}

Ledger banks_by_passes(const KernelProfile& kernel) {
  Ledger banks(kernel);
  for (const InstructionStats& stats : kernel.instructions)
    banks.add(Mechanism::kSharedMemory, stats.shared.wavefronts, *stats.instruction);
  return banks;
}

double time_in_shared_memory(const KernelProfile& kernel) {
  const double cycles_per_ns = kernel.device->sm_count * kernel.ceilings.cycles_per_ns();
  return std::min(kernel.metric(Metric::kSharedWavefronts).value_or(0) / cycles_per_ns,
                  kernel.costs[Resource::kL1]);
}

bool saturates_shared_memory(const KernelProfile& kernel) {
  return time_in_shared_memory(kernel) >= kSaturated * kernel.time;
}

}  // namespace bwprobe
