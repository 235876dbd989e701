#include "kernels/gallery/harness/launch.cuh"
#include "kernels/gallery/problems/complex_copy_kernels.cuh"

namespace bwprobe::gallery {

// CUDA loads a file's code when it is first needed. Any other kernel here would load it early.
__global__ void copy_flat_cold(const cuComplex* in, cuComplex* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i >= count) return;
  out[i] = in[i];
}

}  // namespace bwprobe::gallery
