#pragma once

#include "analyzers/finding.h"

namespace bwprobe {

// The worst first. One fault in the source is one finding, however many shapes, ranges, threads or
// ranks show it.
std::vector<Finding> ranked(std::vector<Finding> findings);

}  // namespace bwprobe
