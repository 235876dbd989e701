#pragma once

#include "analyzers/step/flow.h"

namespace bwprobe {

// For each piece of work from `backward` up to `end`, the place of the forward work whose gradient
// it computes, from `forward` on. Empty for work that uses only gradients.
std::vector<std::optional<std::size_t>> match_to_forward(const Flow& flow, std::size_t forward,
                                                         std::size_t backward, std::size_t end);

}  // namespace bwprobe
