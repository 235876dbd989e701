#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "analyzers/device/ceiling_model.h"
#include "analyzers/timeline/intervals.h"
#include "analyzers/timeline/kernel_groups.h"
#include "analyzers/timeline/ordering.h"
#include "analyzers/timeline/ranges.h"
#include "analyzers/timeline/tracing_delay.h"

namespace bwprobe {

enum class Framework : std::uint8_t { kNone, kPyTorch, kJax, kCuPy, kOtherPython };

// One process's records, joined up. It points into the capture.
struct Timeline {
  Timeline(const Capture& capture, const Process& recorded, const Crowding& crowding);

  // One without a name if it is unknown.
  [[nodiscard]] const Device& device(std::uint32_t ordinal) const;
  // With only the SMs that these launches could use.
  [[nodiscard]] const Device& device_of(const KernelGroup& group) const;
  [[nodiscard]] CeilingModel ceilings(const Device& of) const;
  // For what is not tied to a kernel.
  [[nodiscard]] const Device& first_device() const {
    return device(process->devices.empty() ? 0 : process->devices[0].ordinal);
  }
  // The innermost of the program's own frames.
  [[nodiscard]] std::optional<Location> location_of(std::uint32_t site) const;
  [[nodiscard]] const KernelGroup& group_of(std::uint32_t run) const {
    return kernels.groups[kernels.of_run[run]];
  }

  const Process* process;
  const std::vector<Ceilings>* measured_ceilings;
  Framework framework;  // The one that makes most of the calls.
  std::vector<Range> ranges;
  std::vector<Work> work;
  std::vector<EventPair> event_pairs;
  // The program may have used driver calls that are newer than the probe.
  bool may_lack_device_waits = false;
  bool may_lack_event_timers = false;
  KernelGroups kernels;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Device> partitions;  // By ordinal and SMs.
  std::set<std::string_view> debug_functions;
  std::map<Time, double> pinned_bytes;  // Of the host's memory, from each time on.
  IntervalSet gpu_busy;
  IntervalSet migrations;
  IntervalSet saving;             // The program's data. It is a part of the next.
  IntervalSet profiler_overhead;  // Time that the program would not have spent without us.
  TracingDelay tracing_delay;     // With that, and with the cost of each call.

  // One-off set-up, where it kept the GPU waiting. The three do not overlap.
  IntervalSet context_creation;
  IntervalSet compilation;
  IntervalSet loading;  // Of modules, and of each kernel at its first launch.
};

}  // namespace bwprobe
