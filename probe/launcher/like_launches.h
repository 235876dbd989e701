#pragma once

#include "capture/capture.h"

namespace bwprobe {

// For the Plan's field of that name, from the process that has the most.
std::vector<std::vector<std::uint64_t>> find_like_launches(const std::vector<LaunchKey>& targets,
                                                           const Capture& capture);

}  // namespace bwprobe
