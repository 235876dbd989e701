#pragma once

#include "capture/device.h"

// Each fills in its part of the ceilings, for the current device.

namespace bwprobe::ceilings {

void measure_bandwidth(Ceilings& ceilings);
// `memory` is on the GPU, and several times the size of its L2.
Rates measure_rates(const Device& device, char* memory, std::size_t bytes);
ProductRates measure_products(const Device& device, const char* path_of_cublas);
void measure_host_side(Ceilings& ceilings);
// Notes whether the GPU is shared or running slow just now.
void check_conditions(Ceilings& ceilings);

}  // namespace bwprobe::ceilings
