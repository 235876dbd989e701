#include "analyzers/rules/uncoalesced.h"

namespace bwprobe::rules {

std::optional<Cause> uncoalesced_row_per_thread(const KernelProfile& kernel) {
  auto found =
      uncoalesced_with(kernel, AccessShape::kRowPerThread, "uncoalesced row-per-thread access");
  if (!found) return std::nullopt;
  constexpr std::uint64_t kFewElements = 4 * kWidestAccess;
  if (!found->pattern->loops_along_run && found->stride <= kFewElements)
    return piecemeal_access(kernel, *found);
  // A kernel that writes little, or reads its rows again, is reducing its rows, and cannot simply
  // take a thread per element.
  const bool reduces = kernel.traffic->useful.write_share() < 0.1 ||
                       kernel.traffic->requested.read > 1.5 * kernel.traffic->useful.read;
  return found->finish(
      fmt::format("Each thread walks its own row: in this {}, neighbouring threads are {} bytes "
                  "apart, and each step moves {}.",
                  found->access, found->stride, found->pattern->worst.instruction->width),
      reduces ? "give neighbouring threads neighbouring elements: one warp per row, then reduce "
                "across the warp."
              : "give neighbouring threads neighbouring elements: one thread per element or, where "
                "each step needs the last, a tile that is transposed in shared memory.");
}

}  // namespace bwprobe::rules
