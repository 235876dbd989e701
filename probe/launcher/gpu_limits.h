#pragma once

#include <string>

namespace bwprobe {

// The power limit of the GPU with this UUID, and its clock if that is locked: a word that changes
// when either does. Empty if NVML does not say.
std::string limits_of_gpu(const std::string& uuid);

}  // namespace bwprobe
