#pragma once

#include "analyzers/rules/wording.h"

// What the uncoalesced-* rules share: whether the waste matters, and what it costs.

namespace bwprobe::rules {

// Of bytes: a thread with no more than this has no row.
inline constexpr std::uint64_t kFewElements = 4 * kWidestAccess;

inline constexpr Resources kLayout = kMemoryPath | Resources{Resource::kAtomics};
inline constexpr std::string_view kRunAlongAdjacent =
    "let the last axis of the offsets, from tl.arange, run along adjacent elements; or store the "
    "tensor that way.";
// Each library has its own way to do this.
inline constexpr std::string_view kStoreAdjacent =
    "store the data so that the elements it works through are adjacent";

struct Uncoalesced {
  const AccessPattern* pattern;
  std::uint64_t stride;  // Bytes between neighbouring threads; 0 if scattered.
  const char* access;    // "load", "store" or "atomic".
  Cause cause;           // Still without its first sentence and its fix.

  Cause finish(std::string what, std::string fix);
};

// Putting even a few indices in order takes several launches.
inline constexpr double kShortestSortNs = 20'000;

inline bool is_quicker_than_a_sort(const KernelProfile& kernel) {
  return kernel.time < kShortestSortNs && kernel.occupancy.waves < 1;
}

// Too few threads to keep any part of the memory busy: they wait as long for one sector as for
// many.
bool lacks_threads(const KernelProfile& kernel);

// Otherwise neighbours share their elements, and the stride is only that of a few.
inline bool has_distinct_lanes(const AccessPattern& pattern) {
  constexpr double kMostLanes = 0.75;
  return pattern.cost.bytes >= kMostLanes * pattern.lanes * pattern.worst.instruction->width;
}

// Empty unless the kernel's most wasteful pattern has this shape, and wastes enough to mention.
std::optional<Uncoalesced> uncoalesced_with(const KernelProfile& kernel, AccessShape shape,
                                            std::string_view fault);

// A thread moves a few adjacent elements, or a small struct, one piece at a time. Empty where the
// caches hide the waste.
std::optional<Cause> piecemeal_access(const KernelProfile& kernel, Uncoalesced found);

}  // namespace bwprobe::rules
