#pragma once

#include <optional>
#include <string_view>

#include "analyzers/timing/figures.h"

namespace bwprobe {

struct Unit {
  Quantity quantity;
  double scale;
  double other_scale = 0;  // Where the spelling leaves bits or bytes open.
};

// The unit that a lower-case word names, such as "ms", "usec/iter" or "gib/s". Its `spelling`, as
// printed, tells "Gb/s" from "GB/s".
std::optional<Unit> unit_named(std::string_view word, std::string_view spelling);

}  // namespace bwprobe
