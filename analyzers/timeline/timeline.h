#pragma once

#include <optional>
#include <vector>

#include "analyzers/timeline/intervals.h"
#include "analyzers/timeline/kernel_groups.h"
#include "analyzers/timeline/ordering.h"
#include "analyzers/timeline/ranges.h"

namespace bwprobe {

// One process's records, joined up. It points into the capture.
struct Timeline {
  Timeline(const Capture& capture, const Process& recorded);

  // Null if unknown.
  [[nodiscard]] const Device* device(std::uint32_t ordinal) const;
  // The innermost of the program's own frames.
  [[nodiscard]] std::optional<Location> location_of(std::uint32_t site) const;
  [[nodiscard]] const KernelGroup& group_of(std::uint32_t run) const { return kernels.groups[kernels.of_run[run]]; }

  const Process* process;
  std::vector<Range> ranges;
  std::vector<Work> work;
  std::vector<EventPair> event_pairs;
  KernelGroups kernels;
  IntervalSet gpu_busy;
  IntervalSet profiler_overhead;  // Time that the program would not have spent without us.
};

}  // namespace bwprobe
