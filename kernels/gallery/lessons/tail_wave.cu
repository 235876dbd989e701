#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kSteps = 4096;

// So many threads and registers that an SM holds only one such block.
constexpr unsigned kLongBlockThreads = 1024;
constexpr int kLongBlockItems = 32;

__device__ float next_in_orbit(float x) { return fmaf(x, x, -1.5f); }

// Blocks run in waves. A last wave of one block takes as long as a full one, which doubles the
// time when there are two waves and hardly shows when there are sixteen.
template <unsigned kThreads, int kItems>
__global__ void __launch_bounds__(kThreads, 1) iterate(const float* in, float* out) {
  const std::size_t first = std::size_t{blockIdx.x} * kThreads * kItems + threadIdx.x;
  float values[kItems];
  for (int k = 0; k < kItems; ++k) values[k] = in[first + k * kThreads];
#pragma unroll(128 / kItems)
  for (int step = 0; step < kSteps; ++step) {
    for (float& value : values) value = next_in_orbit(value);
  }
  for (int k = 0; k < kItems; ++k) out[first + k * kThreads] = values[k];
}

std::size_t floats_just_over_one_wave() {
  const Range range(Phase::kSetUp);
  int sms = 0;
  int blocks_per_sm = 0;
  check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
      &blocks_per_sm, iterate<kLongBlockThreads, kLongBlockItems>, kLongBlockThreads, 0));
  return static_cast<std::size_t>(sms * blocks_per_sm + 1) * kLongBlockThreads * kLongBlockItems;
}

template <unsigned kThreads, int kItems>
void iterate_in(const Run& run) {
  const Arrays arrays(floats_just_over_one_wave());
  const unsigned blocks = blocks_for(arrays.in.count(), kThreads * kItems);
  const double ms = time_on_gpu([&] {
    iterate<kThreads, kItems><<<blocks, kThreads>>>(arrays.in.data(), arrays.out.data());
  });
  expect_each(arrays.out, [] __device__(std::size_t i) {
    float value = random_float(i);
    for (int step = 0; step < kSteps; ++step) value = next_in_orbit(value);
    return value;
  });
  run.report_time(ms);
}

}  // namespace

Family tail_wave_family() {
  return {
      "tail-wave",
      {Size::kLarge},
      {
          {"broken", iterate_in<kLongBlockThreads, kLongBlockItems>, finding("tail-wave"),
           "One long block more than the GPU holds at once"},
          {"fixed", iterate_in<kBlockThreads, 1>, kFinalFix, "The same work in many short blocks"},
      }};
}

}  // namespace bwprobe::gallery
