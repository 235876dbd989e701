#pragma once

#include <optional>

#include "capture/device.h"
#include "probe/launcher/installation.h"

// What is measured once for each GPU and driver, and kept in the user's cache folder. A new power
// limit, or locking the clocks, has the ceilings measured again.

namespace bwprobe {

std::optional<Ceilings> cached_ceilings(const Device& device);

// Measures a GPU, given by its UUID or its number, and caches the result unless it is doubtful.
// Throws RecordingError if that fails.
Ceilings measure_ceilings(const Installation& installation, const std::string& gpu);

// Adds what this cuBLAS reaches, if the ceilings lack that, and caches it as above.
void add_product_rates(const Installation& installation, const std::string& path_of_cublas,
                       Ceilings& ceilings);

// What the timeline view adds on this GPU: from the cache, or else by running bwprobe-pace with and
// without it. Empty if that fails.
std::optional<TracingCost> find_tracing_cost(const Installation& installation,
                                             const Device& device);

}  // namespace bwprobe
