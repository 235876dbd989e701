#pragma once

#include "analyzers/compare/comparison.h"

namespace bwprobe {

// Empty unless each side repeats a step that matters.
std::optional<StepChange> compare_steps(const Diagnosis& before, const Diagnosis& after);

// "Norm takes 1.2 ms less, and the GPU waits 300 us less", for a step whose time has moved.
std::string causes_of(const StepChange& step);

}  // namespace bwprobe
