#pragma once

#include <optional>
#include <string>

#include "capture/device.h"
#include "probe/launcher/installation.h"

namespace bwprobe {

// What was last measured on this GPU with this driver, if anything.
std::optional<Ceilings> cached_ceilings(const Device& device);

// Measures a GPU, given by its UUID or its number, and caches the result unless it is doubtful.
// Throws RecordingError if that fails.
Ceilings measure_ceilings(const Installation& installation, const std::string& gpu);

}  // namespace bwprobe
