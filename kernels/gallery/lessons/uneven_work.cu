#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kItems = 4;

// Audio clips lie end to end, in groups of one long clip and many short ones.
constexpr unsigned kGroups = 4;
constexpr unsigned kShortVectors = kBlockThreads * kItems;
constexpr unsigned kLongVectors = 2048 * kShortVectors;
constexpr unsigned kGroupClips = 1 + 6144;
constexpr unsigned kGroupVectors = kLongVectors + (kGroupClips - 1) * kShortVectors;
constexpr unsigned kVectors = kGroups * kGroupVectors;

// The work of one block. Its length is a multiple of kShortVectors.
struct alignas(16) Piece {
  unsigned first;
  unsigned vectors;
  float gain;
};

__device__ float gain_at(unsigned vector) {
  const unsigned in_group = vector % kGroupVectors;
  const unsigned clip = in_group < kLongVectors ? 0 : 1 + (in_group - kLongVectors) / kShortVectors;
  return random_float(vector / kGroupVectors * kGroupClips + clip);
}

// The short clips are soon done, and then four blocks work on while the other SMs have nothing.
struct WholeClips {
  static constexpr unsigned kPieces = kGroups * kGroupClips;

  __device__ static Piece piece(unsigned index) {
    const unsigned group_start = index / kGroupClips * kGroupVectors;
    const unsigned clip = index % kGroupClips;
    if (clip == 0) return {group_start, kLongVectors, gain_at(group_start)};
    const unsigned first = group_start + kLongVectors + (clip - 1) * kShortVectors;
    return {first, kShortVectors, gain_at(first)};
  }
};

// Cut to the length of a short clip, a long one spreads over all the SMs.
struct BoundedPieces {
  static constexpr unsigned kPieces = kVectors / kShortVectors;

  __device__ static Piece piece(unsigned index) {
    return {index * kShortVectors, kShortVectors, gain_at(index * kShortVectors)};
  }
};

template <typename Division>
__global__ void amplify(const float4* in, float4* out, const Piece* pieces) {
  const auto [first, vectors, gain] = pieces[blockIdx.x];
#pragma unroll 1
  for (unsigned i = first + threadIdx.x; i < first + vectors; i += kShortVectors) {
    float4 values[kItems];
    for (int k = 0; k < kItems; ++k) values[k] = in[i + k * kBlockThreads];
    for (int k = 0; k < kItems; ++k) {
      const float4 v = values[k];
      out[i + k * kBlockThreads] = {v.x * gain, v.y * gain, v.z * gain, v.w * gain};
    }
  }
}

template <typename Division>
void amplify_in(const Run& run) {
  const Arrays arrays(std::size_t{kVectors} * 4);
  const Buffer<Piece> pieces = generated<Piece>(
      Division::kPieces, [] __device__(std::size_t i) { return Division::piece(i); });
  const double ms = time_on_gpu([&] {
    amplify<Division><<<Division::kPieces, kBlockThreads>>>(arrays.in.as<float4>(),
                                                            arrays.out.as<float4>(), pieces.data());
  });
  expect_each(arrays.out,
              [] __device__(std::size_t i) { return random_float(i) * gain_at(i / 4); });
  run.report(ms, arrays.bytes_moved());
}

}  // namespace

Family uneven_work_family() {
  return {"uneven-work",
          {Size::kLarge},
          {
              {"broken", amplify_in<WholeClips>, finding("load-imbalance"),
               "One block for each clip, and four clips are 2048 times as long"},
              {"fixed", amplify_in<BoundedPieces>, kFinalFix,
               "The long clips are cut into pieces of 16 KB"},
          }};
}

}  // namespace bwprobe::gallery
