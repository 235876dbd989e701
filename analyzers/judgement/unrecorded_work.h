#pragma once

#include "analyzers/timeline/timeline.h"

namespace bwprobe {

// The kernels and copies that no recorded call asked for: the net under every call that the probe
// does not know.
struct UnrecordedWork {
  double time = 0;
  double time_of_all_work = 0;
  Time end = 0;  // Of the last.
};

UnrecordedWork unrecorded_work_of(const Timeline& timeline);

// With less of the GPU's time, it could not move a figure much.
inline constexpr double kLeastUnrecordedShare = 0.01;

}  // namespace bwprobe
