#include <cub/device/device_reduce.cuh>
#include <vector>

#include "kernels/ceilings/measure.h"
#include "kernels/ceilings/timing.cuh"

namespace bwprobe::ceilings {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
constexpr size_t kLargestWorkingSet = 2048 * kMiB;

// Memory compression would flatter constant data.
__device__ unsigned scramble(size_t index) { return static_cast<unsigned>(index) * 0x9e3779b1u; }

template <class T>
__device__ T noise(size_t index) {
  const unsigned word = scramble(index);
  if constexpr (sizeof(T) == 16) {
    return {word, word * 0x85ebca6bu, word * 0xc2b2ae35u, word * 0x27d4eb2fu};
  } else {
    return static_cast<T>(word * 0x9e3779b97f4a7c15ull >> (64 - 8 * sizeof(T)));
  }
}

template <class T>
__device__ bool is_marker(T value) {
  if constexpr (sizeof(T) == 16) {
    return (value.x ^ value.y ^ value.z ^ value.w) == 0x12345678u;
  } else {
    return value == static_cast<T>(0x1234567812345678ull);
  }
}

// Each thread has kDepth accesses in flight, a block apart. `never` keeps the compiler from
// dropping the loads of a kernel that only reads.
template <Traffic kTraffic, class T, int kDepth>
__global__ void move_bytes(const T* __restrict__ in, T* __restrict__ out, int never) {
  const size_t first = size_t{blockIdx.x} * blockDim.x * kDepth + threadIdx.x;
  T values[kDepth];
#pragma unroll
  for (int k = 0; k < kDepth; ++k) {
    const size_t i = first + k * blockDim.x;
    values[k] = kTraffic == Traffic::kWrite ? noise<T>(i) : in[i];
  }
  int markers = 0;
#pragma unroll
  for (int k = 0; k < kDepth; ++k) {
    if (kTraffic == Traffic::kRead) {
      markers += is_marker(values[k]);
    } else {
      out[first + k * blockDim.x] = values[k];
    }
  }
  if (kTraffic == Traffic::kRead && markers == never) out[0] = values[0];
}

using Measure = double (*)(char* memory, size_t working_set, int threads);

template <Traffic kTraffic, class T, int kDepth>
double bandwidth_of(char* memory, size_t working_set, int threads) {
  const size_t bytes = kTraffic == Traffic::kCopy ? working_set / 2 : working_set;
  const auto blocks = static_cast<unsigned>(bytes / sizeof(T) / kDepth / threads);
  const int repeats = static_cast<int>(std::clamp<size_t>(kLargestWorkingSet / working_set, 1, 40));
  return working_set / graph_launch_ns(repeats, [&] {
           move_bytes<kTraffic, T, kDepth><<<blocks, threads, 0, cudaStreamPerThread>>>(
               reinterpret_cast<T*>(memory), reinterpret_cast<T*>(memory + working_set - bytes),
               -1);
         });
}

template <Traffic kTraffic>
void measure_traffic(Ceilings& ceilings, char* memory, size_t largest) {
  const std::array<Measure, 4> depths = {
      bandwidth_of<kTraffic, uint4, 1>, bandwidth_of<kTraffic, uint4, 2>,
      bandwidth_of<kTraffic, uint4, 4>, bandwidth_of<kTraffic, uint4, 8>};
  const size_t l2_mib = std::max<size_t>(ceilings.device.l2_bytes / kMiB, 4);
  std::vector<size_t> sizes = {
      kMiB,          l2_mib / 4 * kMiB, l2_mib / 2 * kMiB, l2_mib * 3 / 4 * kMiB,
      l2_mib * kMiB, 2 * l2_mib * kMiB};
  for (size_t size = 4 * kMiB; size < largest; size *= 8) sizes.push_back(size);
  sizes.push_back(largest);
  std::ranges::sort(sizes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());

  for (const size_t size : sizes) {
    if (size > largest) break;
    double best = 0;
    for (const Measure measure : depths) {
      best = std::max(best, measure(memory, size, 256));
      // Every verdict on a large kernel leans on this one, so it gets a wider search.
      if (size == largest)
        best = std::max({best, measure(memory, size, 128), measure(memory, size, 1024)});
    }
    ceilings.points.push_back({kTraffic, 0, size, best});
  }

  const std::array<Measure, 5> widths = {
      bandwidth_of<kTraffic, uint8_t, 1>, bandwidth_of<kTraffic, uint16_t, 1>,
      bandwidth_of<kTraffic, uint32_t, 1>, bandwidth_of<kTraffic, uint64_t, 1>, depths[0]};
  for (const size_t size : {l2_mib / 2 * kMiB, largest / 2}) {
    for (uint32_t i = 0; i < widths.size(); ++i) {
      ceilings.points.push_back({kTraffic, 1u << i, size, widths[i](memory, size, 256)});
    }
  }
}

double cub_sum_bandwidth(const char* memory, size_t bytes) {
  const auto* words = reinterpret_cast<const int*>(memory);
  const auto count = static_cast<int>(bytes / sizeof(int));
  const Memory total = device_memory(sizeof(int));
  size_t scratch_bytes = 0;
  const auto sum = [&](void* scratch) {
    check(cub::DeviceReduce::Sum(scratch, scratch_bytes, words, reinterpret_cast<int*>(total.get()),
                                 count, cudaStreamPerThread));
  };
  sum(nullptr);
  const Memory scratch = device_memory(scratch_bytes);
  return bytes / graph_launch_ns(1, [&] { sum(scratch.get()); });
}

}  // namespace

void measure_bandwidth(Ceilings& ceilings) {
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes));
  size_t largest = kLargestWorkingSet;
  while (largest > free_bytes * 3 / 4) largest /= 2;
  if (largest < 8 * size_t{ceilings.device.l2_bytes})
    throw std::runtime_error("too little GPU memory is free");
  const Memory memory = device_memory(largest);

  // Writing comes first, since it also fills the memory for the others.
  measure_traffic<Traffic::kWrite>(ceilings, memory.get(), largest);
  measure_traffic<Traffic::kRead>(ceilings, memory.get(), largest);
  measure_traffic<Traffic::kCopy>(ceilings, memory.get(), largest);
  ceilings.cub_sum_bandwidth = cub_sum_bandwidth(memory.get(), largest);
  ceilings.memcpy_bandwidth =
      largest / median_ns([&] {
        check(cudaMemcpyAsync(memory.get() + largest / 2, memory.get(), largest / 2,
                              cudaMemcpyDeviceToDevice, cudaStreamPerThread));
      });
  ceilings.rates = measure_rates(ceilings.device, memory.get(), largest);
}

}  // namespace bwprobe::ceilings
