#include <cstdint>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

enum class Order { kShuffled, kSorted };

constexpr int kItems = 8;

// Each step can be undone modulo a power of two, so the shuffle visits every element once.
__device__ std::uint32_t source_index(std::size_t i, Order order) {
  static_assert((kLargeFloats & (kLargeFloats - 1)) == 0);
  std::size_t index = i;
  for (int round = 0; order == Order::kShuffled && round < 2; ++round) {
    index = index * 0x9e3779b1u % kLargeFloats;
    index ^= index >> 13;
  }
  return static_cast<std::uint32_t>(index);
}

// The data decides how this performs: shuffled, each 4-byte load fetches 32 bytes or more.
template <Order>
__global__ void gather(const float* in, const std::uint32_t* indices, float* out) {
  std::uint32_t sources[kItems];
  float values[kItems];
  for (int k = 0; k < kItems; ++k) sources[k] = indices[interleaved_index(k, kItems)];
  for (int k = 0; k < kItems; ++k) values[k] = in[sources[k]];
  for (int k = 0; k < kItems; ++k) out[interleaved_index(k, kItems)] = values[k];
}

template <Order kOrder>
void gather_in(const Run& run) {
  const Arrays arrays(kLargeFloats);
  const Buffer<std::uint32_t> indices = generated<std::uint32_t>(
      kLargeFloats, [] __device__(std::size_t i) { return source_index(i, kOrder); });
  const auto launch = [&] {
    gather<kOrder><<<blocks_for(kLargeFloats, kBlockThreads * kItems), kBlockThreads>>>(
        arrays.in.data(), indices.data(), arrays.out.data());
  };
  const double ms = time_on_gpu(launch, kOrder == Order::kShuffled ? kFewRepeats : kRepeats);
  expect_each(arrays.out,
              [] __device__(std::size_t i) { return random_float(source_index(i, kOrder)); });
  run.report(ms, arrays.bytes_moved() + indices.bytes());
}

}  // namespace

Family gather_family() {
  return {"gather",
          {Size::kLarge},
          {
              {"broken", gather_in<Order::kShuffled>, finding("uncoalesced-scattered"),
               "Gathers floats through shuffled indices"},
              {"fixed", gather_in<Order::kSorted>, kFinalFix,
               "Gathers through the same indices, sorted"},
          }};
}

}  // namespace bwprobe::gallery
