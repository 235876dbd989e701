#pragma once

#include <cstddef>

#include "kernels/gallery/harness/launch.cuh"

namespace bwprobe::gallery {

inline constexpr float kFactor = 2;  // A power of two, so that repeated scaling stays exact.

__device__ inline float4 scaled(float4 v) {
  return {v.x * kFactor, v.y * kFactor, v.z * kFactor, v.w * kFactor};
}

// A kernel that runs at the ceiling, for variants whose lesson lies outside the kernel. `Tag` only
// gives each of them a kernel name of its own. `in` may be `out`.
template <typename Tag>
__global__ void scale_vectors(const float4* in, float4* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i < count) out[i] = scaled(in[i]);
}

// Both pointers must be 16-byte aligned, and `floats` a multiple of four.
template <typename Tag>
void launch_scale(const float* in, float* out, std::size_t floats, cudaStream_t stream = nullptr) {
  const std::size_t vectors = floats / 4;
  scale_vectors<Tag><<<blocks_for(vectors), kBlockThreads, 0, stream>>>(
      reinterpret_cast<const float4*>(in), reinterpret_cast<float4*>(out), vectors);
}

}  // namespace bwprobe::gallery
