#include "kernels/gallery/harness/launch.cuh"
#include "kernels/gallery/problems/complex_copy_kernels.cuh"

namespace bwprobe::gallery {

// The code is right, but this file is built with -G, which turns the optimiser off.
__global__ void copy_flat_debug(const cuComplex* in, cuComplex* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i >= count) return;
  out[i] = in[i];
}

}  // namespace bwprobe::gallery
