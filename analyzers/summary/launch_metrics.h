#pragma once

#include "analyzers/kernels/kernel_profile.h"
#include "analyzers/metrics.h"

namespace bwprobe {

LaunchMetrics metrics_of(const KernelProfile& kernel);

}  // namespace bwprobe
