#pragma once

#include "analyzers/kernels/kernel_profile.h"

namespace bwprobe {

// Whether most loads from local memory only give the callers of the user's functions their
// registers back.
bool mostly_restores_registers(const KernelProfile& kernel);

}  // namespace bwprobe
