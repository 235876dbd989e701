#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analyzers/scope/gate.h"

namespace bwprobe::cli {

// The command line as it was typed, and what bwprobe.toml adds. Each command reads the part that it
// has flags for.
struct Options {
  std::vector<std::string> operands;
  std::optional<std::vector<std::string>> after_dashes;

  std::vector<std::string> collect;
  double timeout_seconds = 0;
  double kill_after_seconds = 0;
  bool quiet = false;

  double after_seconds = 0;
  double for_seconds = 0;
  bool marked_window = false;
  std::string window_range;
  bool waits = false;
  std::string job;
  std::vector<std::string> arguments;  // Ours, as they were typed.

  std::string save;

  std::string kernel;
  std::string range;
  std::string before_range;
  std::string after_range;
  std::vector<std::string> pairs;

  std::vector<std::string> formats;  // Those that the command can write.
  std::string format;
  std::string output;
  std::string link_base;
  std::string source_root;
  bool full = false;
  bool source = false;

  std::string fail_on;
  std::vector<std::string> ignore;
  std::vector<Accepted> ignores_in_config;

  std::string config;
  bool no_config = false;

  bool verify = false;
  std::string snapshots;
  std::vector<std::string> with;
  std::vector<std::string> entries;
  std::vector<std::string> defines;
  std::vector<std::string> grids;
  std::vector<std::string> blocks;
  std::vector<std::string> shared;
  std::vector<std::string> parameters;
  std::vector<std::string> tolerances;
  std::vector<std::string> types;
  std::vector<std::string> kept;
  std::vector<std::string> summed;
  bool allows_races = false;

  std::string gpu = "0";
  bool list = false;
  bool run_only = false;
};

}  // namespace bwprobe::cli
