#pragma once

#include "analyzers/step/repeats.h"

namespace bwprobe {

// For a framework's job whose steps differ, as its batches do. `middle` is in one of the steps, and
// `start`, unless it is past the end of `all`, is where a step begins.
std::optional<Repeats> find_uneven_steps(const SpanIndex& index, std::span<const Work* const> all,
                                         std::size_t middle, std::size_t start);

}  // namespace bwprobe
