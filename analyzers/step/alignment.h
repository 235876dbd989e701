#pragma once

#include <functional>
#include <span>
#include <vector>

#include "analyzers/timing/span_facts.h"

// Which work of one step is the like of which in another, where batches differ in size.

namespace bwprobe {

using Roles = std::vector<std::uint32_t>;

// Equal for work from one line that has the same name and, if it copies, the same direction.
Roles roles_by(const Process& process, std::span<const Work* const> all,
               const std::function<std::string_view(const Work&)>& name_of);

// Equal for one operation on one line, whichever kernel a library picks for its sizes.
Roles roles_of(const SpanIndex& index, std::span<const Work* const> all);

// Of its first kernel; kNoIndex if it has none.
std::uint32_t shape_of(const Process& process, const Work& work);

// For each place in `step`, that of its like in `other`, if it has one. They are in order.
std::vector<std::optional<std::size_t>> align(std::span<const std::uint32_t> step,
                                              std::span<const std::uint32_t> other);

}  // namespace bwprobe
