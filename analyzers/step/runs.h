#pragma once

#include <set>

#include "analyzers/step/step.h"

namespace bwprobe {

// Stretches of a step, as places, in which no block needs another block to have finished. `taken`
// is work that is avoidable already, and joins none.
std::vector<std::vector<std::size_t>> find_runs(const Step& step,
                                                const std::set<const Work*>& taken);

// Whether it writes far less than it reads.
bool reduces(const Flow::Node& node);

}  // namespace bwprobe
