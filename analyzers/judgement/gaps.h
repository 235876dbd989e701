#pragma once

#include <vector>

#include "analyzers/diagnosis.h"
#include "analyzers/scope/scope.h"

namespace bwprobe {

// Everything that keeps a clean report from meaning a clean program.
std::vector<Gap> find_gaps(const Capture& capture, const Scope& scope);

}  // namespace bwprobe
