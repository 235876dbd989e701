#pragma once

#include <set>

#include "analyzers/timing/spans.h"

namespace bwprobe {

// Sampling runs a launch alone. These would never end then: they wait for other work, or are
// launched while a kernel waits.
std::set<const KernelProfile*> kernels_that_need_company(const SpanIndex& index);

}  // namespace bwprobe
