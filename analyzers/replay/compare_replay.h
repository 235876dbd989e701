#pragma once

#include "analyzers/analysis.h"
#include "analyzers/compare/comparison.h"

// What a recording of an edit's runs shows.

namespace bwprobe {

// With enough rounds for a steady time, and no more.
ReplayJob job_for(const std::string& path, const Snapshot& snapshot);

// The launches of the original and of the edit, with L2 in the state in which the original takes
// what it took in the program.
std::vector<Selection> timed_launches(const Analysis& analysis, const PlaceInProgram& program);

Comparison compare_replay(Capture capture, const Snapshot& snapshot, const ReplayJob& job,
                          const ReplayOutcome& outcome, const std::vector<Accepted>& accepted = {});

}  // namespace bwprobe
