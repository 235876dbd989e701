#pragma once

#include <unistd.h>

#include <optional>
#include <string>
#include <vector>

#include "capture/basics.h"

namespace bwprobe {

// A part of a job that another bwprobe runs.
struct WindowOptions {
  std::string job;  // Its run directory.
  Time after = 0;
  std::optional<Time> length;
  std::string range;  // Of which it is the next. Empty if no mark opens it.
};

struct RecordOptions {
  std::vector<std::string> command;
  std::vector<View> views = {View::kTimeline, View::kCounters, View::kAddresses};
  bool saves_launches = false;  // Whether save_launches() may be called.
  std::optional<Time> timeout;
  std::optional<Time> kill_after;
  std::optional<WindowOptions> window;  // In place of the command.
  bool show_progress = true;
  int input = STDIN_FILENO;    // -1 for nothing.
  int output = STDOUT_FILENO;  // Where the program's standard output goes; -1 for nowhere.
};

}  // namespace bwprobe
