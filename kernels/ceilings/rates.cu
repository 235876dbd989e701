// The rates at which single resources work, each from a kernel that is bound by that one alone.

#include "kernels/ceilings/measure.h"
#include "kernels/ceilings/timing.cuh"

namespace bwprobe::ceilings {
namespace {

constexpr unsigned kThreads = 256;

__global__ void leave() {}

// Each load's address waits for the load before it, so a thread has 8 bytes in flight.
__global__ void load_in_turn(const uint2* pairs, unsigned steps, unsigned zero, unsigned* out) {
  size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  for (unsigned step = 0; step < steps; ++step) {
    const uint2 pair = pairs[i];
    i += gridDim.x * blockDim.x + (pair.x & pair.y & zero);
  }
  if (i == zero) *out = 0;
}

// An odd multiplier visits every sector once, in an order that no cache or DRAM page follows.
__global__ void store_apart(unsigned* words, unsigned sectors) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  words[size_t{i * 0x9e3779b1u % sectors} * 8] = i;
}

// The compiler would merge a warp's additions of integers, and leaves those of floats alone.
__global__ void add_to_one(float* total) { atomicAdd(total, static_cast<float>(threadIdx.x)); }

__global__ void copy_with_one_block(const uint4* __restrict__ in, uint4* __restrict__ out,
                                    unsigned count) {
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < count; i += 1024) out[i] = in[i];
}

template <class... Parameters, class... Arguments>
double launch_ns(void (*kernel)(Parameters...), unsigned blocks, unsigned threads,
                 Arguments... arguments) {
  return graph_launch_ns(
      2, [&] { kernel<<<blocks, threads, 0, cudaStreamPerThread>>>(arguments...); });
}

}  // namespace

Rates measure_rates(const Device& device, char* memory, size_t bytes) {
  auto* words = reinterpret_cast<unsigned*>(memory);
  Rates rates;

  constexpr unsigned kBlocks = 1 << 18;
  rates.block_start_ns = launch_ns(leave, kBlocks, kWarpSize) / kBlocks;

  const unsigned resident = device.sm_count * (device.threads_per_sm / kThreads);
  const auto steps = static_cast<unsigned>(bytes / sizeof(uint2) / resident / kThreads);
  rates.load_latency_ns = launch_ns(load_in_turn, resident, kThreads,
                                    reinterpret_cast<uint2*>(memory), steps, 0u, words) /
                          steps;

  const auto sectors = static_cast<unsigned>(bytes / 32);
  const unsigned stores = sectors / 4;
  rates.lone_sector_ns =
      launch_ns(store_apart, stores / kThreads, kThreads, words, sectors) / stores;

  constexpr unsigned kAtomics = 1 << 18;
  rates.atomic_turn_ns =
      launch_ns(add_to_one, kAtomics / kThreads, kThreads, reinterpret_cast<float*>(memory)) /
      kAtomics;

  constexpr unsigned kVectors = 1 << 20;
  auto* vectors = reinterpret_cast<uint4*>(memory);
  rates.sm_bandwidth =
      2.0 * kVectors * sizeof(uint4) /
      launch_ns(copy_with_one_block, 1, 1024, vectors, vectors + kVectors, kVectors);
  return rates;
}

}  // namespace bwprobe::ceilings
