#pragma once

#include <string>
#include <string_view>

#include "capture/outline.h"

namespace bwprobe::probe {

// `generation` is the GPU's major compute capability. Empty beyond kMostOps.
std::vector<Op> outline_of(std::string_view cubin, const std::string& function,
                           std::uint32_t generation);

// Whether a loop may hold a load that can see the host's writes.
bool may_poll(std::string_view cubin, const std::string& function, std::uint32_t generation);

}  // namespace bwprobe::probe
