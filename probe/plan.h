#pragma once

#include <string>
#include <vector>

#include "capture/basics.h"

namespace bwprobe {

// Names the run's private directory, which holds the plan and receives the guest's files.
inline constexpr const char* kRunDirectoryVariable = "BWPROBE_RUN";
inline constexpr const char* kPlanFile = "plan";
inline constexpr const char* kSpoolPrefix = "spool-";
// In front of a spool's name: the records of a window, which refer to those in the spool.
inline constexpr const char* kWindowSpoolPrefix = "in-window-";
// Each process that starts CUDA creates this file, with its id after the prefix, and has a lock on
// it for as long as it runs.
inline constexpr const char* kCudaProcessPrefix = "process-";

// What records a process, built with one version of CUDA. Versions are as CUDA_VERSION.
struct TimelineKit {
  std::uint32_t version = 0;
  std::string library;
  std::string cupti;  // Loaded first, unless its like already is. Empty if none was found.
  BWPROBE_FIELDS(version, library, cupti)

  [[nodiscard]] std::uint32_t major() const { return version / 1000; }
};

// What the launcher asks of the injected code.
struct Plan {
  static constexpr RecordType kType = RecordType::kPlan;
  std::vector<TimelineKit> kits;  // The newest first.
  std::string guest;              // As CUDA_INJECTION64_PATH names it.
  bool saves = false;             // The calls and their data, for a replay.
  bool shares_gpu = false;        // With the programs of other ranks.
  bool has_windows = false;       // Nothing is recorded until one is asked for.
  BWPROBE_FIELDS(kits, guest, saves, shares_gpu, has_windows)
};

}  // namespace bwprobe
