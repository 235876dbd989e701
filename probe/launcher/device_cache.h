#pragma once

#include <string>
#include <string_view>

#include "capture/device.h"

// What was measured on one GPU with one driver, kept in the user's cache folder.

namespace bwprobe {

// Empty if there is none.
std::string read_cached(std::string_view what, const Device& device);
void write_cached(std::string_view what, const Device& device, std::string_view bytes);

}  // namespace bwprobe
