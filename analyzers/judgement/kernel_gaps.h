#pragma once

#include "analyzers/diagnosis.h"
#include "analyzers/scope/scope.h"

// The kernels that were not checked, or not fully.

namespace bwprobe {

// With `lacks_a_view`, what follows from that is not said again.
void add_kernel_gaps(const Capture& capture, const Scope& scope, bool lacks_a_view,
                     std::vector<Gap>& gaps);

// For the Diagnosis's field of that name.
std::string why_unchecked(const Capture& capture, const Scope& scope);

}  // namespace bwprobe
