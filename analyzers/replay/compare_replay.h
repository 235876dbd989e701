#pragma once

#include "analyzers/analysis.h"
#include "analyzers/compare/comparison.h"
#include "analyzers/replay/verdict.h"

// What a recording of the timed launches shows.

namespace bwprobe {

// With no candidate, and with enough rounds for a steady time.
ReplayJob job_for(const std::string& path, const Snapshot& snapshot);

// The launches of the original and of the fastest of so many candidates, with L2 in the state in
// which the original takes what it took in the program.
std::vector<Selection> timed_launches(const Analysis& analysis, const PlaceInProgram& program,
                                      std::size_t candidates);

// Gives each its verdict and, if it was timed, its gain. The best come first.
void rank(std::vector<Trial>& trials, const ReplayOutcome& outcome, const Analysis& analysis,
          const PlaceInProgram& program);

// With no trials, it is of the original alone.
Comparison compare_replay(Capture capture, const Snapshot& snapshot, const ReplayJob& job,
                          const ReplayOutcome& outcome, std::vector<Trial> trials,
                          const std::vector<Accepted>& accepted = {});

}  // namespace bwprobe
