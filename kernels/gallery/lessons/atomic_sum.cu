#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kItems = 8;
constexpr unsigned kWarpsPerBlock = kBlockThreads / kWarpThreads;
constexpr std::size_t kPairs = kLargeFloats / 2;

// A double holds any sum of these inputs exactly, so the order of the additions cannot matter.
__device__ double sum_of_thread(const float4* in) {
  double sum = 0;
  for (int k = 0; k < kItems; ++k) {
    const float4 v = in[interleaved_index(k, kItems)];
    sum += (double{v.x} + v.y) + (double{v.z} + v.w);
  }
  return sum;
}

// Atomics on one address take turns, and here there are four million of them.
__global__ void sum_atomic_per_thread(const float4* in, double* total) {
  atomicAdd(total, sum_of_thread(in));
}

// Combining within the warp and then the block leaves one atomic in 256.
__global__ void sum_atomic_per_block(const float4* in, double* total) {
  __shared__ double warp_sums[kWarpsPerBlock];
  double sum = sum_of_thread(in);
  for (int distance = kWarpThreads / 2; distance > 0; distance /= 2) {
    sum += __shfl_down_sync(~0u, sum, distance);
  }
  if (threadIdx.x % kWarpThreads == 0) warp_sums[threadIdx.x / kWarpThreads] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (unsigned warp = 1; warp < kWarpsPerBlock; ++warp) sum += warp_sums[warp];
  atomicAdd(total, sum);
}

void sum_with(const Run& run, void (*kernel)(const float4*, double*), int repeats) {
  // Each value has a partner that makes it up to one, so the total is known.
  const Buffer<float> in = generated<float>(2 * kPairs, [] __device__(std::size_t i) {
    return i < kPairs ? random_float(i) : 1 - random_float(i - kPairs);
  });
  const Buffer<double> total = poisoned<double>(1);
  const unsigned blocks = blocks_for(in.count_as<float4>(), kBlockThreads * kItems);
  const auto launch = [&] {
    check(cudaMemsetAsync(total.data(), 0, total.bytes()));
    kernel<<<blocks, kBlockThreads>>>(in.as<float4>(), total.data());
  };
  const double ms = time_on_gpu(launch, repeats);
  expect_each(total, [] __device__(std::size_t) { return double{kPairs}; });
  run.report(ms, in.bytes());
}

void broken(const Run& run) { sum_with(run, sum_atomic_per_thread, kFewRepeats); }

void fixed(const Run& run) { sum_with(run, sum_atomic_per_block, kRepeats); }

}  // namespace

Family atomic_sum_family() {
  return {"atomic-sum",
          {Size::kLarge},
          {
              {"broken", broken, finding("atomic-contention"), "Every thread adds to one total"},
              {"fixed", fixed, kFinalFix, "Each block sums first, and adds once"},
          }};
}

}  // namespace bwprobe::gallery
