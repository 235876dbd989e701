#pragma once

#include "analyzers/scope/scope.h"

// A kernel that is launched with many grids is still one kernel, and a few samples stand for all.

namespace bwprobe {

// Each kernel's launch shapes, the most time first, as are the kernels by their largest shape.
std::vector<std::vector<const KernelProfile*>> shapes_by_kernel(const Scope& scope);

// The shape at which half of their time is reached, counting from the smallest grid.
const KernelProfile* typical_shape(std::vector<const KernelProfile*> shapes);

// If they may be a sweep of block sizes, the fastest of those with as many threads as the first.
const KernelProfile* best_of_sweep(const std::vector<const KernelProfile*>& shapes);

// Fills in `wholes`.
void total_kernels(Scope& scope);

// Fills in `sweeps`.
void find_sweeps(Scope& scope);

// Fills in `time_of_like_shapes` and `stood_for`.
void match_unsampled_shapes(Scope& scope);

}  // namespace bwprobe
