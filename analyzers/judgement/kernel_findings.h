#pragma once

#include <map>
#include <optional>
#include <span>

#include "analyzers/finding.h"
#include "analyzers/scope/scope.h"

namespace bwprobe {

struct KernelCause {
  Finding finding;
  bool is_worth_reporting = false;  // Otherwise it only labels the kernel's row.
};

struct KernelCauses {
  std::map<const KernelProfile*, KernelCause> main;
  std::vector<Finding> ignored;  // The kernels' next causes stand in for these.
};

// One cause for each kernel that has any. How much it matters is judged over all the launch shapes
// and instances that have it.
KernelCauses find_causes(const Scope& scope, std::span<const KernelProfile* const> kernels);

}  // namespace bwprobe
