#pragma once

#include <unistd.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "capture/capture.h"
#include "probe/launcher/installation.h"

namespace bwprobe {

struct PickedLaunches {
  std::vector<LaunchKey> sampled;
  std::vector<LaunchSequence> followed;  // For their bytes, by the addresses view.
};

struct RecordOptions {
  std::vector<std::string> command;
  std::vector<View> views = {View::kTimeline, View::kCounters, View::kAddresses};
  // Given what is recorded so far, picks the launches for a later view. With none, it is skipped.
  std::function<PickedLaunches(const Capture&, View)> pick_launches;
  std::function<std::string(const std::string&)> readable_name;  // Given a mangled one.
  std::optional<Time> timeout;                                   // For each run.
  bool quick = false;  // End the later runs once their samples are in.
  // Other ranks of the job need this one to run, even if it has nothing to sample.
  bool is_one_of_several_ranks = false;
  bool show_progress = true;
  int input = STDIN_FILENO;    // What every run reads; -1 for nothing.
  int output = STDOUT_FILENO;  // Where the first run's standard output goes; -1 for nowhere.
};

// Runs the program once for each view. A program that fails still gives a capture, as long as it
// used the GPU. Throws InputError if it cannot be started, and RecordingError if there is nothing
// to diagnose.
Capture record(const Installation& installation, const RecordOptions& options);

// Runs the program once more, to add a later view to its capture. `options.views` is not used.
Capture add_view(const Installation& installation, const RecordOptions& options, Capture capture,
                 View view);

}  // namespace bwprobe
