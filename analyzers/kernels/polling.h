#pragma once

#include "analyzers/kernels/kernel_profile.h"

namespace bwprobe {

// Whether its blocks stand at a barrier while one thread asks again and again for a flag of another
// block's. More blocks then lengthen the chain, and no other way of waiting shortens it.
bool waits_for_other_blocks(const KernelProfile& kernel);

}  // namespace bwprobe
