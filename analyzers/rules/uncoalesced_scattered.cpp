#include "analyzers/rules/uncoalesced.h"

namespace bwprobe::rules {

std::optional<Cause> uncoalesced_scattered(const KernelProfile& kernel) {
  if (is_quicker_than_a_sort(kernel)) return std::nullopt;
  auto found = uncoalesced_with(kernel, AccessShape::kScattered, "uncoalesced scattered access");
  if (!found) return std::nullopt;
  const AccessPattern& pattern = *found->pattern;
  return found->finish(
      fmt::format("The addresses of this {} follow no stride: a warp touches {:.0f} sectors for "
                  "bytes that would fit in {:.0f}.",
                  found->access, pattern.cost.sectors / pattern.requests,
                  (pattern.cost.sectors - pattern.cost.wasted_sectors) / pattern.requests),
      "if the order of the work is free, sort or bucket the indices, or reorder the data, so that "
      "neighbouring threads use nearby elements.");
}

}  // namespace bwprobe::rules
