#pragma once

#include <optional>
#include <string_view>

#include "analyzers/timing/figures.h"

namespace bwprobe {

struct Unit {
  Quantity quantity;
  double scale;
};

// The unit that a lower-case word names, such as "ms", "usec/iter" or "gib/s".
std::optional<Unit> unit_named(std::string_view word);

}  // namespace bwprobe
