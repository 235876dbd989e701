#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr unsigned kThreads = 128;
constexpr int kItems = 4;

// Queues of vectors lie end to end. The host knows only how long a queue may get.
constexpr unsigned kQueues = 256;
constexpr unsigned kMeanLength = 65536;
constexpr unsigned kCapacity = 10 * kMeanLength;
constexpr unsigned kLoopingBlocksPerQueue = 64;

// Two neighbouring queues make up twice the mean. Each length is a multiple of kThreads * kItems.
__device__ unsigned length_of(unsigned queue) {
  const unsigned excess = random_word(queue / 2) % 32 * kThreads * kItems;
  return queue % 2 == 0 ? kMeanLength + excess : kMeanLength - excess;
}

__device__ unsigned start_of(unsigned queue) {
  return queue % 2 == 0 ? queue * kMeanLength : (queue + 1) * kMeanLength - length_of(queue);
}

// Nine blocks in ten read the length and leave, but the GPU must start each of them all the same.
__global__ void scale_up_to_capacity(const float4* in, float4* out, const unsigned* lengths,
                                     const unsigned* starts) {
  const unsigned position = blockIdx.x * kThreads + threadIdx.x;
  if (position >= lengths[blockIdx.y]) return;
  const unsigned i = starts[blockIdx.y] + position;
  out[i] = scaled(in[i]);
}

// A few blocks walk along each queue, so the cost follows its length.
__global__ void scale_up_to_length(const float4* in, float4* out, const unsigned* lengths,
                                   const unsigned* starts) {
  const unsigned start = starts[blockIdx.y];
  const unsigned end = start + lengths[blockIdx.y];
  const unsigned stride = gridDim.x * kThreads * kItems;
  for (unsigned i = start + blockIdx.x * kThreads * kItems + threadIdx.x; i < end; i += stride) {
    float4 values[kItems];
    for (int k = 0; k < kItems; ++k) values[k] = in[i + k * kThreads];
    for (int k = 0; k < kItems; ++k) out[i + k * kThreads] = scaled(values[k]);
  }
}

void scale_queues(const Run& run,
                  void (*kernel)(const float4*, float4*, const unsigned*, const unsigned*),
                  unsigned blocks_per_queue) {
  const Arrays arrays(std::size_t{kQueues} * kMeanLength * 4);
  const Buffer<unsigned> lengths =
      generated<unsigned>(kQueues, [] __device__(std::size_t queue) { return length_of(queue); });
  const Buffer<unsigned> starts =
      generated<unsigned>(kQueues, [] __device__(std::size_t queue) { return start_of(queue); });
  const double ms = time_on_gpu([&] {
    kernel<<<dim3(blocks_per_queue, kQueues), kThreads>>>(
        arrays.in.as<float4>(), arrays.out.as<float4>(), lengths.data(), starts.data());
  });
  expect_scaled(arrays.out, kFactor);
  run.report(ms, arrays.bytes_moved());
}

void broken(const Run& run) {
  scale_queues(run, scale_up_to_capacity, blocks_for(kCapacity, kThreads));
}

void fixed(const Run& run) { scale_queues(run, scale_up_to_length, kLoopingBlocksPerQueue); }

}  // namespace

Family idle_blocks_family() {
  return {"idle-blocks",
          {Size::kLarge},
          {
              {"broken", broken, finding("idle-blocks"),
               "The grid covers the capacity of queues that are a tenth full"},
              {"fixed", fixed, kFinalFix, "A small grid loops over what the queues hold"},
          }};
}

}  // namespace bwprobe::gallery
