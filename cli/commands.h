#pragma once

#include <cstdint>

#include "cli/options.h"

// Each command gives bwprobe's exit status, or throws InputError or RecordingError.

namespace bwprobe::cli {

enum ExitStatus : std::uint8_t {
  kDiagnosed = 0,
  kGateTripped = 1,
  kBadInput = 2,
  kNotRecorded = 3
};

int diagnose(const Options& options);
int record(const Options& options);
int compare(const Options& options);
int snapshot(const Options& options);
int replay(const Options& options);
int gallery(const Options& options);
int device(const Options& options);
int explain(const Options& options);
int doctor(const Options& options);

}  // namespace bwprobe::cli
