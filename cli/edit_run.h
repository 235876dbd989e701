#pragma once

#include "capture/replay.h"
#include "probe/launcher/recorder.h"

namespace bwprobe::cli {

struct EditRun {
  ReplayOutcome outcome;
  Capture capture;  // Empty if the outcome is a failure, or the job has no rounds.
};

// Runs a snapshot and its edit. If there is anything to time, that is recorded like any program,
// with the views of `options`.
EditRun run_edit(const ReplayJob& job, const PlaceInProgram& program, RecordOptions options);

}  // namespace bwprobe::cli
