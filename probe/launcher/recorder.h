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

// In the folder of saved launches: the likeliest reason, if one of them is missing.
inline constexpr const char* kWhyNotSavedFile = "why-not";

struct RecordOptions {
  std::vector<std::string> command;
  std::vector<View> views = {View::kTimeline, View::kCounters, View::kAddresses};
  // Given what is recorded so far, picks the launches for a later view. With none, it is skipped.
  std::function<PickedLaunches(const Capture&, View)> pick_launches;
  std::function<std::string(const std::string&)> readable_name;  // Given a mangled one.
  std::optional<Time> timeout;                                   // For each run.
  // The later runs start beside the first, and end once their samples are in.
  bool quick = true;
  // Given the whole capture, picks launches that one more run saves in `launch_folder`.
  std::function<std::vector<LaunchKey>(const Capture&)> pick_saved;
  std::filesystem::path launch_folder;  // In the temporary directory. It does not exist yet.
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
