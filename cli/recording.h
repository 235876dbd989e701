#pragma once

#include "analyzers/analysis.h"
#include "cli/options.h"
#include "probe/launcher/recorder.h"

// From the command line to a capture.

namespace bwprobe::cli {

PickedLaunches pick_launches(const Analysis& analysis, const std::vector<Selection>& selections,
                             View view);

// Samples what each of the selections needs.
RecordOptions record_options(const Options& options, std::vector<std::string> command,
                             std::vector<Selection> selections);

// Records what follows `--`, or compiles and records the .cu file that comes before it.
Capture record_program(const Options& options, int program_output,
                       const std::function<void(RecordOptions&)>& adjust = {});
bool names_a_program(const Options& options);

}  // namespace bwprobe::cli
