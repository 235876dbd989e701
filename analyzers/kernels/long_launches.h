#pragma once

#include "analyzers/kernels/kernel_profile.h"

// Watching a launch's addresses takes up to a thousand times as long as running it. So a long
// launch gets its counters first, and they show whether that is worth the wait.

namespace bwprobe {

inline constexpr Time kLongLaunch = kSecond / 50;

bool has_long_launch(const Capture& capture);

// Then its accesses have little to explain.
bool mostly_computes(const KernelProfile& kernel);

// It is long, and its accesses have little to explain or are too many.
bool is_not_worth_watching(const KernelProfile& kernel);

}  // namespace bwprobe
