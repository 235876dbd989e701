#pragma once

#include "analyzers/replay/launch_to_save.h"
#include "analyzers/replay/verdict.h"

// The fixes that need no edit: another grid or block, or less dynamic shared memory.

namespace bwprobe {

bool may_need_no_edit(const Finding& finding);

std::vector<LaunchShape> shapes_to_try(const LaunchOfFinding& subject, const SavedLaunch& saved);

// Of trials that have been ranked. Those that differ only by rounding have been timed too.
Verification judge_trials(const SavedLaunch& saved, const ReplayOutcome& outcome,
                          const std::vector<Trial>& trials);

}  // namespace bwprobe
