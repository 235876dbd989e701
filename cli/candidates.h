#pragma once

#include "analyzers/replay/verdict.h"
#include "cli/options.h"

// From the flags of `bwprobe replay` to what it runs. Each throws InputError.

namespace bwprobe::cli {

inline constexpr std::size_t kMostCandidates = 256;

// One for each combination, with its file not yet compiled. None if no flag changes the launch.
std::vector<Trial> candidates_of(const Options& options, const SavedLaunch& saved);

// Applies --tolerance, --type, --keep and --sum.
void apply_standard(const Options& options, ReplayJob& job);

}  // namespace bwprobe::cli
