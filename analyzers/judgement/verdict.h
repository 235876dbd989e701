#pragma once

#include "analyzers/diagnosis.h"
#include "analyzers/scope/scope.h"

namespace bwprobe {

// Fills in the row's verdict, limit, lost time and evidence. `cause` is the finding that accounts
// for the kernel, if any.
void add_verdict(const Scope& scope, const KernelProfile& kernel, const Finding* cause,
                 KernelRow& row);

}  // namespace bwprobe
