#pragma once

#include <cstddef>

namespace bwprobe::gallery {

inline constexpr unsigned kWarpThreads = 32;
inline constexpr unsigned kBlockThreads = 256;

constexpr unsigned blocks_for(std::size_t count, std::size_t per_block = kBlockThreads) {
  return static_cast<unsigned>((count + per_block - 1) / per_block);
}

__device__ inline std::size_t thread_in_grid() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline std::size_t threads_in_grid() { return std::size_t{gridDim.x} * blockDim.x; }

// For blocks of kBlockThreads that take `items` elements a thread: the index of this thread's
// element number `item`. Neighbouring threads get neighbouring elements.
__device__ inline std::size_t interleaved_index(int item, int items) {
  return std::size_t{blockIdx.x} * items * kBlockThreads + threadIdx.x +
         std::size_t{kBlockThreads} * item;
}

}  // namespace bwprobe::gallery
