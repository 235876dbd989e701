#pragma once

#include <string>
#include <vector>

#include "capture/samples.h"

namespace bwprobe {

// Names the run's private directory, which holds the plan and receives the spool files.
inline constexpr const char* kRunDirectoryVariable = "BWPROBE_RUN";
inline constexpr const char* kPlanFile = "plan";
inline constexpr const char* kSpoolPrefix = "spool-";

// The process that samples a target first creates this file, and makes it one byte long when done.
inline std::string claim_file(std::size_t target) { return "claim-" + std::to_string(target); }

// What the launcher asks of the injected code in one run.
struct Plan {
  static constexpr RecordType kType = RecordType::kPlan;
  View view = View::kTimeline;
  std::string view_library;
  std::vector<std::string> vendor_libraries;  // Loaded first, unless their like already is.
  std::vector<LaunchKey> targets;
  bool has_many_processes = false;
  // For each target, how many launches of its kind the first run made from it on.
  std::vector<std::uint64_t> launches_left;
  BWPROBE_FIELDS(view, view_library, vendor_libraries, targets, has_many_processes, launches_left)
};

}  // namespace bwprobe
