#pragma once

#include <algorithm>

#include "probe/failure.h"
#include "probe/plan.h"

namespace bwprobe::guest {

// What a process has when it starts CUDA.
struct CudaOfProgram {
  std::uint32_t driver = 0;         // As CUDA_VERSION.
  std::uint32_t cupti_major = 0;    // 0 if it has loaded none, as is the next.
  std::uint32_t runtime_major = 0;  // The newest.
};

// CUDA 12.4 brought the sizes of a kernel's parameters. A CUPTI that is too new for the driver may
// crash, so it is never loaded.
inline std::uint32_t least_driver_for(const TimelineKit& kit) {
  return std::max(kit.major() * 1000, 12040U);
}

// Throws if none suits. Two copies of CUPTI in one process collide, so the program's own decides.
inline const TimelineKit& choose_kit(const std::vector<TimelineKit>& kits,
                                     const CudaOfProgram& program) {
  using std::to_string;
  const auto fits = [&](const TimelineKit& kit) {
    return program.cupti_major != 0 ? kit.major() == program.cupti_major : !kit.cupti.empty();
  };
  const TimelineKit* chosen = nullptr;
  const TimelineKit* too_new = nullptr;
  for (const TimelineKit& kit : kits) {
    if (!fits(kit)) continue;
    if (program.driver < least_driver_for(kit)) {
      too_new = &kit;
    } else if (chosen == nullptr || kit.major() == program.runtime_major) {
      chosen = &kit;
    }
  }
  if (chosen != nullptr) return *chosen;
  if (too_new == nullptr) {
    throw probe::Failure(
        "the program has loaded CUPTI " + to_string(program.cupti_major) +
            ", which this bwprobe was not built for",
        "install its wheel, which has CUDA 12 and 13, or build it with that Toolkit");
  }
  const auto spelt = [](std::uint32_t version) {
    return to_string(version / 1000) + '.' + to_string(version % 1000 / 10);
  };
  const bool needs_13 = too_new->major() >= 13;
  throw probe::Failure(
      "the driver is for CUDA " + spelt(program.driver) + ", and recording needs one for " +
          spelt(least_driver_for(*too_new)),
      needs_13 ? "update it to 580 or later, or install bwprobe's wheel, which works from 550 on"
               : "update it to 550 or later");
}

}  // namespace bwprobe::guest
