#pragma once

#include "analyzers/scope/scope.h"

// A kernel that is launched with many grids is still one kernel, and a few samples stand for all.

namespace bwprobe {

// Each kernel's launch shapes, the most time first, as are the kernels by their largest shape.
std::vector<std::vector<const KernelProfile*>> shapes_by_kernel(const Scope& scope);

// The shape at which half of their time is reached, counting from the smallest grid.
const KernelProfile* typical_shape(std::vector<const KernelProfile*> shapes);

// In a sweep of three block sizes or more over the same bytes, the fastest. Null if this launch is
// in no sweep, or is about as fast.
const KernelProfile* better_block_size(const Scope& scope, const KernelProfile& kernel);

// Fills in `time_of_like_shapes` and `stood_for`.
void match_unsampled_shapes(Scope& scope);

}  // namespace bwprobe
