#pragma once

#include <filesystem>
#include <optional>

#include "capture/device.h"
#include "probe/launcher/installation.h"

namespace bwprobe {

// What the timeline view adds on this GPU: from the cache, or else by running bwprobe-pace with and
// without it. Empty if that fails. `directory` is created, and removed again.
std::optional<TracingCost> find_tracing_cost(const Installation& installation, const Device& device,
                                             const std::filesystem::path& directory);

}  // namespace bwprobe
