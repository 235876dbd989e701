#include <algorithm>
#include <cstdlib>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kRowSamples = 16384;
constexpr int kRowVectors = kRowSamples / 4;
constexpr unsigned kRows = 8192;
constexpr std::size_t kSamples = std::size_t{kRows} * kRowSamples;

constexpr unsigned kHoldingThreads = 512;
constexpr int kHeldVectors = kRowVectors / kHoldingThreads;

// Every pass loads the row again. The rows of all the running blocks are more than L2 holds, so by
// then it has left the caches.
struct RowInMemory {
  static constexpr unsigned kThreads = kBlockThreads;

  __device__ explicit RowInMemory(const int4* row) : vectors(row) {}

  template <typename Visit>
  __device__ void for_each(Visit visit) const {
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < kRowVectors; i += kThreads) visit(i, vectors[i]);
  }

  const int4* vectors;
};

// Each thread loads its share once, and the passes run over registers.
struct RowInRegisters {
  static constexpr unsigned kThreads = kHoldingThreads;

  __device__ explicit RowInRegisters(const int4* row) {
    for (int k = 0; k < kHeldVectors; ++k) held[k] = row[threadIdx.x + k * kThreads];
  }

  template <typename Visit>
  __device__ void for_each(Visit visit) const {
    for (int k = 0; k < kHeldVectors; ++k) visit(threadIdx.x + k * kThreads, held[k]);
  }

  int4 held[kHeldVectors];
};

template <typename Row, typename Term>
__device__ int mean_of_row(const Row& row, Term term) {
  __shared__ unsigned warp_sums[Row::kThreads / kWarpThreads];
  unsigned sum = 0;
  row.for_each([&](unsigned, int4 v) { sum += term(v.x) + term(v.y) + term(v.z) + term(v.w); });
  for (int distance = kWarpThreads / 2; distance > 0; distance /= 2) {
    sum += __shfl_down_sync(~0u, sum, distance);
  }
  if (threadIdx.x % kWarpThreads == 0) warp_sums[threadIdx.x / kWarpThreads] = sum;
  __syncthreads();
  unsigned total = 0;
  for (const unsigned warp_sum : warp_sums) total += warp_sum;
  return static_cast<int>(total / kRowSamples);
}

// A row's baseline is its mean once the outliers are clamped. Finding and removing it takes four
// passes, each of which needs the result of the one before.
template <typename Row>
__global__ void __launch_bounds__(Row::kThreads, 2) remove_baseline(const int4* in, int4* out) {
  const std::size_t first = std::size_t{blockIdx.x} * kRowVectors;
  const Row row(in + first);
  const int mean = mean_of_row(row, [](int x) { return x; });
  const int spread = mean_of_row(row, [=](int x) { return abs(x - mean); });
  const int baseline =
      mean_of_row(row, [=](int x) { return min(max(x, mean - spread), mean + spread); });
  row.for_each([=](unsigned i, int4 v) {
    out[first + i] = {v.x - baseline, v.y - baseline, v.z - baseline, v.w - baseline};
  });
}

// Row r is one skewed signal, rotated and raised by r, so the baseline of row 0 gives all of them.
__host__ __device__ int signal_at(std::size_t i) {
  const int level = static_cast<int>(random_word((i + i / kRowSamples) % kRowSamples) >> 24);
  return level * level;
}

template <typename Term>
int mean_of_signal(Term term) {
  int sum = 0;
  for (int i = 0; i < kRowSamples; ++i) sum += term(signal_at(i));
  return sum / kRowSamples;
}

int baseline_of_signal() {
  const int mean = mean_of_signal([](int x) { return x; });
  const int spread = mean_of_signal([=](int x) { return std::abs(x - mean); });
  return mean_of_signal([=](int x) { return std::clamp(x, mean - spread, mean + spread); });
}

template <typename Row>
void remove_baselines(const Run& run) {
  const Buffer<int> in = generated<int>(kSamples, [] __device__(std::size_t i) {
    return signal_at(i) + static_cast<int>(i / kRowSamples);
  });
  const Buffer<int> out = poisoned<int>(kSamples);
  const double ms = time_on_gpu(
      [&] { remove_baseline<Row><<<kRows, Row::kThreads>>>(in.as<int4>(), out.as<int4>()); });
  const int baseline = baseline_of_signal();
  expect_each(out, [baseline] __device__(std::size_t i) { return signal_at(i) - baseline; });
  run.report(ms, in.bytes() + out.bytes());
}

}  // namespace

Family repeated_read_family() {
  return {"repeated-read",
          {Size::kLarge},
          {
              {"broken", remove_baselines<RowInMemory>, finding("repeated-read"),
               "Each block loads its 64 KB row in four passes"},
              {"fixed", remove_baselines<RowInRegisters>, kFinalFix,
               "Loads the row once and keeps it in registers"},
          }};
}

}  // namespace bwprobe::gallery
