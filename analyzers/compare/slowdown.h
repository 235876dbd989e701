#pragma once

#include "analyzers/compare/comparison.h"

namespace bwprobe {

// A finding that only a comparison can have.
inline constexpr const char* kSlower = "slower";

// For a step or a major kernel that takes a tenth longer on the same model of GPU, beyond the noise
// of the two runs. Empty if one of `known` gives the cause.
std::optional<Finding> find_slowdown(const Comparison& comparison,
                                     const std::vector<FindingChange>& known);

}  // namespace bwprobe
