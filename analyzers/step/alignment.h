#pragma once

#include <span>
#include <vector>

#include "analyzers/timing/span_facts.h"

// Which work of one step is the like of which in another, where batches differ in size.

namespace bwprobe {

using Roles = std::vector<std::uint32_t>;

// Equal for one operation on one line, whichever kernel a library picks for its sizes.
Roles roles_of(const SpanIndex& index, std::span<const Work* const> all);

// For each place in `step`, that of its like in `other`, if it has one. They are in order.
std::vector<std::optional<std::size_t>> align(std::span<const std::uint32_t> step,
                                              std::span<const std::uint32_t> other);

}  // namespace bwprobe
