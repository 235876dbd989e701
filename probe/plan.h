#pragma once

#include <string>
#include <vector>

#include "capture/basics.h"

namespace bwprobe {

// Names the run's private directory, which holds the plan and receives the guest's files.
inline constexpr const char* kRunDirectoryVariable = "BWPROBE_RUN";
inline constexpr const char* kPlanFile = "plan";
inline constexpr const char* kSpoolPrefix = "spool-";
// Each process that starts CUDA creates this file, with its id after the prefix, and has a lock on
// it for as long as it runs.
inline constexpr const char* kCudaProcessPrefix = "process-";

// What the launcher asks of the injected code.
struct Plan {
  static constexpr RecordType kType = RecordType::kPlan;
  std::string timeline_library;
  std::string cupti;        // Loaded first, unless its like already is.
  std::string guest;        // As CUDA_INJECTION64_PATH names it.
  bool saves = false;       // The calls and their data, for a replay.
  bool shares_gpu = false;  // With the programs of other ranks.
  BWPROBE_FIELDS(timeline_library, cupti, guest, saves, shares_gpu)
};

}  // namespace bwprobe
