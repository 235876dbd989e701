#pragma once

#include <optional>

#include "analyzers/diagnosis.h"
#include "analyzers/scope.h"

namespace bwprobe {

// A rule's id, from its function's name.
std::string rule_id(std::string name);

// The one cause of the kernel's slowness, with its rivals folded in as symptoms.
std::optional<Finding> find_cause(const Scope& scope, const KernelProfile& kernel);

}  // namespace bwprobe
