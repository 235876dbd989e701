#include <utility>

#include "analyzers/rules/uncoalesced.h"

namespace bwprobe::rules {
namespace {

// A thread goes through many runs of its own, so no other index has its neighbours.
bool searches_own_region(const KernelProfile& kernel, const AccessPattern& pattern) {
  constexpr double kManyAccesses = 64;
  return kernel.shape().block.y == 1 && !pattern.neighbour_warp_adjacent &&
         pattern.thread_run > 2 * pattern.worst.instruction->width &&
         pattern.lanes > kManyAccesses * kernel.threads();
}

// With the indices swapped, it is the tile that is gone through by columns.
bool fills_a_tile(const KernelProfile& kernel, const InstructionStats& access) {
  constexpr std::uint64_t kSoonAfter = 32 * kOpBytes;
  return access.is(Operation::kLoad) &&
         std::ranges::any_of(kernel.instructions, [&](const InstructionStats& other) {
           return other.is(Space::kShared) && other.is(Operation::kStore) &&
                  other.lane_stride == other.instruction->width &&
                  2 * other.requests > access.requests &&
                  other.instruction->offset - access.instruction->offset < kSoonAfter;
         });
}

std::optional<Cause> uncoalesced_strided(const KernelProfile& kernel) {
  auto found = uncoalesced_with(kernel, AccessShape::kStrided, "uncoalesced strided access");
  if (!found ||
      (found->pattern->worst.index_source != nullptr && !has_distinct_lanes(*found->pattern)))
    return std::nullopt;
  const Operation operation = found->pattern->worst.instruction->operation;
  const bool is_down_a_column = found->pattern->neighbour_warp_adjacent || found->stride > 1024;
  if (is_down_a_column && searches_own_region(kernel, *found->pattern)) return std::nullopt;
  // If the other direction is already coalesced, swapping the indices would only move the problem.
  const bool transposes = std::ranges::any_of(kernel.patterns, [&](const AccessPattern& other) {
    const std::int64_t stride = other.worst.lane_stride.value_or(0);
    const bool takes_structs_in_order =
        stride > 0 && std::cmp_less_equal(stride, std::min(other.thread_run, kFewElements));
    return (!other.is_uncoalesced() || takes_structs_in_order) &&
           other.cost.bytes > 0.5 * found->pattern->cost.bytes &&
           (!other.worst.is(operation) ||
            other.worst.array_begin == found->pattern->worst.array_begin);
  });
  const Dim3& block = kernel.shape().block;
  const std::vector<std::int64_t>& steps = found->pattern->worst.example->steps;
  const auto jumps = std::ranges::count_if(steps, [&](std::int64_t step) {
    return static_cast<std::uint64_t>(std::abs(step)) >= found->stride;
  });
  // The warp jumps only from one row of the block to the next.
  const bool spans_rows = block.y > 1 && block.x < kWarpSize;
  const bool has_short_rows = spans_rows && (block.x == 1 || 2 * jumps <= std::ssize(steps));
  // Runs of lanes within one row, as in a tensor core's fragment, have no two indices to swap.
  if (is_down_a_column && !spans_rows && jumps > 0 && 3 * jumps <= std::ssize(steps))
    return std::nullopt;
  const bool turns_a_tile =
      is_down_a_column && !has_short_rows && fills_a_tile(kernel, found->pattern->worst);
  const char* fix =
      has_short_rows ? "make the block 32 threads wide, so that a warp stays within one row; if it "
                       "is then too large, let each thread loop over several rows."
      : !is_down_a_column && 2 * found->pattern->thread_bytes > found->stride
          ? "give each of a thread's neighbouring values an array of its own, as in "
            "values[which][thread]."
      : !is_down_a_column ? "pack the elements that the kernel uses next to each other."
      : turns_a_tile ? "swap the indices on both sides, so that threadIdx.x runs along the row, "
                       "and pad the tile's rows by 16 bytes."
      : transposes   ? "transpose through a tile in shared memory, so that all accesses run "
                       "along rows."
                     : "swap the indices, so that threadIdx.x runs along the row.";
  // Some of its stores then meet in a bank.
  if (turns_a_tile) found->cause.gain_to_warn = kClearlyWorthwhile;
  found->cause.relief.is_rough = transposes && is_down_a_column;
  return found->finish(
      fmt::format("In this {}, neighbouring {} are {} bytes apart{}.", found->access,
                  has_short_rows ? "rows of the block" : "threads",
                  found->stride + (has_short_rows ? (block.x - 1) * std::abs(steps[0]) : 0),
                  is_down_a_column && !has_short_rows ? ": the warp goes down a column" : ""),
      fix);
}

}  // namespace

const KernelRule kUncoalescedStrided{.id = "uncoalesced-strided",
                                     .check = uncoalesced_strided,
                                     .lowers = kLayout,
                                     .fix_in_triton = kRunAlongAdjacent,
                                     .fix_for_caller = kStoreAdjacent};

}  // namespace bwprobe::rules
