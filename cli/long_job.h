#pragma once

#include "cli/options.h"

namespace bwprobe::cli {

// Whether the program is to be run for windows of it, and not recorded whole.
bool starts_long_job(const Options& options);

// Runs it unrecorded. If a window is wanted, another bwprobe asks for that with the same
// options, as one could from another shell. Gives the exit status.
int run_long_job(const Options& options);

}  // namespace bwprobe::cli
