#pragma once

#include "probe/launcher/child.h"

namespace bwprobe {

struct ProgramOptions {
  std::vector<std::string> command;
  Environment environment;
  int input = STDIN_FILENO;  // -1 for none.
  std::array<int, 2> outputs = {STDOUT_FILENO,
                                STDERR_FILENO};  // Where its two are shown; -1 for nowhere.
  OutputPipes::Reader on_output = [](int, std::string_view) {};
  std::function<void(Time elapsed)> on_tick = [](Time) {};
  std::function<void(std::string_view)> say = [](std::string_view) {};
  // Those of its processes that have started CUDA and still run.
  std::function<std::vector<pid_t>()> gpu_processes = [] { return std::vector<pid_t>(); };
  std::optional<Time> timeout;
  std::optional<Time> kill_after;  // From when it is asked to end.
};

// Runs the user's program as a shell would: in our process group, with our input and terminal. It
// gets each signal that we get, once, and we wait for as long as it then takes. Only a second
// Ctrl-C or `kill_after` kills it. What it leaves in the background lives on.
ChildResult run_program(const ProgramOptions& options);

}  // namespace bwprobe
