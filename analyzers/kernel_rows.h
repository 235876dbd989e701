#pragma once

#include "analyzers/diagnosis.h"
#include "analyzers/scope.h"

namespace bwprobe {

// The kernel's metrics and its verdict. `cause` is the finding that accounts for it, if any.
KernelRow kernel_row(const Scope& scope, const KernelProfile& kernel, const Finding* cause);

}  // namespace bwprobe
