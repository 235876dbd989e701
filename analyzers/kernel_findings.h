#pragma once

#include <optional>

#include "analyzers/diagnosis.h"
#include "analyzers/scope.h"

namespace bwprobe {

struct KernelCause {
  Finding finding;
  bool is_worth_reporting;
};

// The one cause of the kernel's slowness, with its rivals folded in as symptoms.
std::optional<KernelCause> find_cause(const Scope& scope, const KernelProfile& kernel);

}  // namespace bwprobe
