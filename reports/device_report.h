#pragma once

#include <string>

#include "analyzers/device/device_check.h"

namespace bwprobe::reports {

std::string device_report(const Ceilings& ceilings, const DeviceVerdict& verdict);
std::string device_json(const Ceilings& ceilings, const DeviceVerdict& verdict);

}  // namespace bwprobe::reports
