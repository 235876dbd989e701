#pragma once

#include "analyzers/kernels/kernel_profile.h"

// Whether other threads could take over a part of a thread's loop, from what its rounds pass on.

namespace bwprobe {

enum class Split : std::uint8_t {
  kUnknown,
  kFree,
  kWithTotals,  // The parts' results must be combined.
  kAsScan,
  kIfItStreams,  // Like the next, but likely if it goes once through much data.
  kInDoubt,      // There is no loop of the user's, or its state may pass where it is not seen.
  kNone,
};

// Whether a block's threads may pass values to one another, so that they must stay together.
bool has_cooperating_threads(const KernelProfile& kernel);

// The easiest among the loops round the instruction that warps spend most time on.
Split split_of_main_loops(const KernelProfile& kernel);

// Of the innermost loop round an access, if each result must stay as it is. A recurrence of which
// only the end is kept is unknown: many can be split, as a softmax's and a variance's can.
Split split_of_loop_with(const KernelProfile& kernel, const InstructionStats& access);

}  // namespace bwprobe
