#include <cstdint>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

// A video with one byte for each pixel.
constexpr std::size_t kWidth = 7680;
constexpr std::size_t kHeight = 4320;
constexpr unsigned kFrames = 16;
constexpr std::size_t kWords = kWidth * kHeight * kFrames / sizeof(std::uint32_t);
constexpr unsigned kVectorPixels = sizeof(uint4);
constexpr unsigned kRowsPerBlock = kBlockThreads / kWarpThreads;
static_assert(kWidth % (kVectorPixels * kWarpThreads) == 0 && kHeight % kRowsPerBlock == 0);

__device__ std::uint32_t key_at(unsigned x, unsigned y, unsigned frame) {
  return (x + 3 * y + 5 * frame) & 0xff;
}

__device__ std::uint32_t key_at_index(std::size_t pixel, std::size_t width, std::size_t height) {
  const std::size_t row = pixel / width;
  return key_at(pixel % width, row % height, row / height);
}

// XORs pixel p of the word, counted from `first`, with key_of(p).
template <typename KeyOf>
__device__ std::uint32_t scrambled(std::uint32_t word, unsigned first, KeyOf key_of) {
#pragma unroll
  for (unsigned byte = 0; byte < sizeof word; ++byte) word ^= key_of(first + byte) << (8 * byte);
  return word;
}

template <typename KeyOf>
__device__ uint4 scrambled(uint4 v, KeyOf key_of) {
  return {scrambled(v.x, 0, key_of), scrambled(v.y, 4, key_of), scrambled(v.z, 8, key_of),
          scrambled(v.w, 12, key_of)};
}

// The GPU has no instruction that divides integers. By a value that the compiler does not know,
// a division takes dozens of others, and this does two with their remainders for every byte.
__global__ void scramble_by_index(const uint4* in, uint4* out, std::size_t width,
                                  std::size_t height) {
  const std::size_t i = thread_in_grid();
  out[i] = scrambled(in[i], [=](unsigned pixel) {
    return key_at_index(i * kVectorPixels + pixel, width, height);
  });
}

// A grid in the shape of the video gives the coordinates, and the index follows by multiplying.
__global__ void scramble_by_coordinates(const uint4* in, uint4* out, std::size_t width,
                                        std::size_t height) {
  const unsigned x = (blockIdx.x * blockDim.x + threadIdx.x) * kVectorPixels;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned frame = blockIdx.z;
  const std::size_t i = ((frame * height + y) * width + x) / kVectorPixels;
  out[i] = scrambled(in[i], [=](unsigned pixel) { return key_at(x + pixel, y, frame); });
}

void scramble_with(const Run& run, void (*kernel)(const uint4*, uint4*, std::size_t, std::size_t),
                   dim3 grid, dim3 block) {
  const Buffer<std::uint32_t> in = random_words(kWords);
  const Buffer<std::uint32_t> out = poisoned<std::uint32_t>(kWords);
  const double ms = time_on_gpu(
      [&] { kernel<<<grid, block>>>(in.as<uint4>(), out.as<uint4>(), kWidth, kHeight); });
  expect_each(out, [] __device__(std::size_t i) {
    return scrambled(random_word(i), i * sizeof(std::uint32_t),
                     [](unsigned pixel) { return key_at_index(pixel, kWidth, kHeight); });
  });
  run.report(ms, in.bytes() + out.bytes());
}

void broken(const Run& run) {
  scramble_with(run, scramble_by_index, blocks_for(kWords / 4), kBlockThreads);
}

void fixed(const Run& run) {
  const dim3 grid(kWidth / kVectorPixels / kWarpThreads, kHeight / kRowsPerBlock, kFrames);
  scramble_with(run, scramble_by_coordinates, grid, dim3(kWarpThreads, kRowsPerBlock));
}

}  // namespace

Family index_division_family() {
  return {"index-division",
          {Size::kLarge},
          {
              {"broken", broken, finding("integer-division"),
               "Divides each pixel's index to find its coordinates"},
              {"fixed", fixed, kFinalFix, "Takes the coordinates from a three-dimensional grid"},
          }};
}

}  // namespace bwprobe::gallery
