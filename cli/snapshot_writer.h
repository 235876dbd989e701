#pragma once

#include "analyzers/replay/launch_to_save.h"
#include "capture/replay.h"
#include "probe/launcher/recorder.h"

namespace bwprobe::cli {

struct KeptLaunch {
  Snapshot snapshot;
  ReplayOutcome outcome;
};

// Writes a launch that the recorder has saved, and keeps the file only if it replays. Throws
// RecordingError with the reason if it does not.
KeptLaunch keep_launch(const Recorder& recorder, const LaunchToSave& launch,
                       const std::string& path, Progress& progress);

// --snapshots: keeps the launches that a recording's warnings are about.
class SnapshotKeeper {
 public:
  // Has the recorder save them, after its views.
  SnapshotKeeper(std::filesystem::path folder, Recorder& recorder, const Selection& selection);

  void add_files(Diagnosis& diagnosis, Progress& progress) const;

 private:
  std::filesystem::path folder_;
  const Recorder& recorder_;
  std::vector<LaunchOfFinding> subjects_;
};

}  // namespace bwprobe::cli
