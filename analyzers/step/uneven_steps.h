#pragma once

#include "analyzers/step/repeats.h"

namespace bwprobe {

// For a framework's job whose steps differ, as its batches do. `middle` is in one of the steps, and
// `start`, unless it is past the end of `all`, is where a step begins.
std::optional<Repeats> find_uneven_steps(const SpanIndex& index, std::span<const Work* const> all,
                                         std::size_t middle, std::size_t start);

// Whether this step lacks the work of a place, and has its work before that again.
inline bool lacks_work(const Repeats& repeats, std::size_t number, std::size_t place) {
  return repeats.is_uneven && place > 0 &&
         repeats.step(number)[place] == repeats.step(number)[place - 1];
}

}  // namespace bwprobe
