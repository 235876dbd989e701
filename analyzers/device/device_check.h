#pragma once

#include <string>
#include <vector>

#include "capture/device.h"

namespace bwprobe {

enum class Health : std::uint8_t { kHealthy, kDoubtful, kSlow };

// The answer to "is my card misconfigured?".
struct DeviceVerdict {
  Health health = Health::kHealthy;
  std::string summary;
  std::vector<std::string> remarks;
};

DeviceVerdict check_device(const Ceilings& ceilings);

}  // namespace bwprobe
