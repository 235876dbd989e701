#pragma once

#include <string>
#include <vector>

#include "capture/samples.h"

namespace bwprobe {

// Names the run's private directory, which holds the plan and receives the spool files.
inline constexpr const char* kRunDirectoryVariable = "BWPROBE_RUN";
inline constexpr const char* kPlanFile = "plan";
inline constexpr const char* kSpoolPrefix = "spool-";

// What the launcher asks of the injected code in one run.
struct Plan {
  static constexpr RecordType kType = RecordType::kPlan;
  View view = View::kTimeline;
  std::string view_library;
  std::vector<std::string> vendor_libraries;  // Loaded first, unless their like already is.
  std::vector<LaunchKey> targets;
  bool stop_when_sampled = false;
  BWPROBE_FIELDS(view, view_library, vendor_libraries, targets, stop_when_sampled)
};

}  // namespace bwprobe
