#pragma once

#include <cuComplex.h>

#include <cstddef>

// Two twins of the flat copy, each of which needs a file to itself.

namespace bwprobe::gallery {

__global__ void copy_flat_debug(const cuComplex* in, cuComplex* out, std::size_t count);
__global__ void copy_flat_cold(const cuComplex* in, cuComplex* out, std::size_t count);

}  // namespace bwprobe::gallery
