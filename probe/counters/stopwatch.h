#pragma once

#include <functional>

#include "capture/basics.h"

namespace bwprobe::probe {

// Of the one kernel that `launch` runs and waits for, taken as the timeline takes it. 0 if unknown.
Time time_of_kernel(const std::function<void()>& launch);

}  // namespace bwprobe::probe
