#pragma once

#include "analyzers/finding.h"
#include "analyzers/rules/program.h"

namespace bwprobe {

// Gives each finding about the step its gain for the whole step, so that they can be compared, and
// weighs those about a library's kernel by that.
void add_step_gains(const Program& program, std::vector<Finding>& findings);

}  // namespace bwprobe
