#pragma once

#include <filesystem>

#include "analyzers/replay/verdict.h"
#include "cli/options.h"

namespace bwprobe::cli {

// Gives each candidate its code, compiled into `folder` if need be. One that does not compile gets
// a failure. Throws InputError for a file that cannot be used at all.
void compile_edits(std::vector<Trial>& trials, const SavedLaunch& saved, const ReplayJob& job,
                   const std::filesystem::path& folder, const Options& options);

}  // namespace bwprobe::cli
