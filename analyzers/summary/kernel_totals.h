#pragma once

#include "analyzers/diagnosis.h"

namespace bwprobe {

// One kernel in one range, over all its launch shapes.
struct KernelTotal {
  std::vector<const KernelRow*> shapes;  // A sweep's best first, and those not sampled last.
  std::uint64_t launches = 0;
  double total_time = 0;
  double share_of_kernel_time = 0;
  // Shapes that were not sampled are taken to lose as the others do.
  std::optional<double> lost_time;
};

// The most time first.
std::vector<KernelTotal> kernel_totals(const std::vector<KernelRow>& rows);

}  // namespace bwprobe
