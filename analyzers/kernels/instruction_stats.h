#pragma once

#include <optional>
#include <vector>

#include "analyzers/finding.h"
#include "analyzers/kernels/request_cost.h"

namespace bwprobe {

// One memory instruction over a whole launch, scaled up from the sampled warps.
struct InstructionStats {
  const Instruction* instruction = nullptr;
  std::uint32_t index = 0;
  const Allocation* allocation = nullptr;  // Null if its addresses are in none.

  double requests = 0;
  double lanes = 0;  // Active ones, summed over the requests.
  GlobalCost global;
  SharedCost shared;

  // The usual distance between the addresses of neighbouring threads; empty if there is none.
  std::optional<std::int64_t> lane_stride;
  // The load whose value went into its address, if the code is known and has one. An access with
  // such an index is no more regular than the data.
  const Instruction* index_source = nullptr;
  bool is_gather = false;  // That load runs as often as it does, and gives each lane its own index.
  std::uint64_t lowest = UINT64_MAX;  // Of the sampled addresses.
  std::uint64_t highest = 0;
  const Request* example = nullptr;  // The costliest sampled request.
  // What it covers together with the instructions whose addresses overlap its own. That stands for
  // one array, where the allocation may be a framework's pool of many.
  std::uint64_t array_begin = 0;
  std::uint64_t array_bytes = 0;

  [[nodiscard]] bool is(Space space) const { return instruction->space == space; }
  [[nodiscard]] bool is(Operation operation) const { return instruction->operation == operation; }
};

// In program order. Instructions that no sampled warp ran are left out.
std::vector<InstructionStats> instruction_stats(const AddressSample& sample);

// Of its costliest sampled request.
WarpPicture picture_of(const InstructionStats& stats);

// Null if the warp did not run that instruction.
const InstructionTrace* trace_of(const WarpTrace& warp, std::uint32_t instruction);

// Null if the address is in none of the sample's allocations.
const Allocation* allocation_at(const AddressSample& sample, std::uint64_t address);

}  // namespace bwprobe
