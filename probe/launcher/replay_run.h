#pragma once

#include "capture/replay.h"
#include "probe/launcher/recorder.h"

namespace bwprobe {

// The launch that a recording saved for this target. Throws RecordingError with the reason if it
// saved none.
SavedLaunch load_saved_launch(const std::filesystem::path& launch_folder, std::size_t target);

struct Replayed {
  ReplayOutcome outcome;
  Capture capture;  // Empty if the outcome is a failure, or the job has no rounds.
};

// Runs the replayer, under the views of `options` if there is anything to time.
Replayed run_replay(const Installation& installation, const ReplayJob& job, RecordOptions options);

}  // namespace bwprobe
