#include "analyzers/kernels/polling.h"

namespace bwprobe {
namespace {

constexpr double kLeastAtBarriers = 0.25;
constexpr double kMostlyAtBarriers = 2.0 / 3;

bool asks_again(const Request& first, const Request& second) {
  return first.steps.empty() && second.steps.empty() && first.first == second.first;
}

// A thread that keeps a counter or a result of its own also comes back to one address.
bool polls(const AddressSample& sample, const WarpTrace& warp, const InstructionTrace& trace) {
  const Instruction& instruction = sample.instructions[trace.instruction];
  const auto again = std::ranges::adjacent_find(trace.requests, asks_again);
  if (instruction.space != Space::kGlobal || instruction.operation == Operation::kStore ||
      again == trace.requests.end())
    return false;
  const std::uint64_t op = instruction.offset / kOpBytes;
  const auto stores_there = [&](const InstructionTrace& other) {
    return sample.instructions[other.instruction].operation == Operation::kStore &&
           other.requests[0].first == again->first;
  };
  if ((op < sample.outline.size() && sample.outline[op].result_holds == 0) ||
      std::ranges::any_of(warp.traces, stores_there))
    return false;
  // Each block asks for another's flag, where all would take their work from one counter.
  return std::ranges::none_of(sample.warps, [&](const WarpTrace& other) {
    const InstructionTrace* same = trace_of(other, trace.instruction);
    return other.block != warp.block && same != nullptr && same->requests[0].first == again->first;
  });
}

}  // namespace

bool waits_for_other_blocks(const KernelProfile& kernel) {
  const AddressSample* sample = kernel.group->addresses;
  const double at_barriers = kernel.account.time_of(Mechanism::kBarriers) / kernel.time;
  if (kernel.shape().grid.count() == 1) return false;
  // With one of the two views, what that one shows must do.
  if (sample == nullptr) return at_barriers > kMostlyAtBarriers;
  if (kernel.group->counters != nullptr && at_barriers < kLeastAtBarriers) return false;
  return std::ranges::any_of(sample->warps, [&](const WarpTrace& warp) {
    return std::ranges::any_of(
        warp.traces, [&](const InstructionTrace& trace) { return polls(*sample, warp, trace); });
  });
}

}  // namespace bwprobe
