#pragma once

#include "analyzers/replay/launch_to_save.h"
#include "capture/replay.h"

// The fixes that need no edit: another grid or block, or less dynamic shared memory.

namespace bwprobe {

struct LaunchToVerify {
  Finding finding;
  LaunchToSave launch;
  KernelShape shape;
};

// For each finding that such a fix might mend.
std::vector<LaunchToVerify> launches_to_verify(const Analysis& analysis,
                                               const Selection& selection);

std::vector<LaunchShape> shapes_to_try(const LaunchToVerify& subject, const SavedLaunch& saved);

struct Trial {
  LaunchShape shape;
  ReplayOutcome outcome;
  Gain gain;  // Unless the outcome is a failure.
};

Verification judge_trials(const SavedLaunch& saved, const std::vector<Trial>& trials);

}  // namespace bwprobe
