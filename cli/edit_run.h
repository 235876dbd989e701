#pragma once

#include <functional>

#include "analyzers/replay/verdict.h"
#include "capture/error.h"
#include "probe/launcher/recorder.h"

// The two processes of a replay. Each throws InputError or RecordingError if the saved launch
// cannot be replayed.

namespace bwprobe::cli {

struct EditFailed : RecordingError {
  using RecordingError::RecordingError;
};

struct CannotReplay : RecordingError {
  explicit CannotReplay(const std::string& why)
      : RecordingError("the saved launch cannot be replayed: " + why), reason(why) {}
  std::string reason;
};

// Gives each trial that has not failed its check. The outcome has no candidates.
ReplayOutcome check_edits(ReplayJob job, std::vector<Trial>& trials);

// Launches the original and the trials that are wanted, and records that like any program, with the
// views of `options`.
Capture time_edits(ReplayJob job, std::vector<Trial>& trials,
                   const std::function<bool(const Trial&)>& is_wanted,
                   const PlaceInProgram& program, RecordOptions options);

}  // namespace bwprobe::cli
