#pragma once

#include "capture/device.h"

// Each fills in its part of the ceilings, for the current device.

namespace bwprobe::ceilings {

void measure_bandwidth(Ceilings& ceilings);
void measure_host_side(Ceilings& ceilings);
// Sets `doubt` if the GPU is shared or running slow just now.
void check_conditions(Ceilings& ceilings);

}  // namespace bwprobe::ceilings
