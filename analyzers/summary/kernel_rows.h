#pragma once

#include "analyzers/diagnosis.h"
#include "analyzers/scope/scope.h"

namespace bwprobe {

// The kernel's metrics and its verdict. `cause` is the finding that accounts for it, if any.
KernelRow kernel_row(const Scope& scope, const KernelProfile& kernel, const Finding* cause);

// For rows from several processes: those that say the same of the same kernel become one.
std::vector<KernelRow> combined(std::vector<KernelRow> rows);

}  // namespace bwprobe
