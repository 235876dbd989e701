#pragma once

#include "analyzers/compare/comparison.h"

// What a change did to the figures that are the same on every run, however noisy the machine.

namespace bwprobe {

// Whether a paired kernel does anything else than before, however long it takes.
bool has_other_counts(const KernelChange& change);

// For a paired kernel.
std::optional<Finding> count_regression(const KernelChange& change);
// For the program's copies, which may grow by `allowed_bytes`.
std::optional<Finding> count_regression(const WorkCounts& before, const WorkCounts& after,
                                        double allowed_bytes);

}  // namespace bwprobe
