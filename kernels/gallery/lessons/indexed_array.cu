#include <cstdint>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr unsigned kLevels = 32;
constexpr float kGain = 0.37f;

__device__ float response(std::uint32_t sample, float gain) {
  const unsigned level = sample % kLevels;
  return gain * static_cast<float>(level * level);
}

// Registers cannot be indexed at run time, so the table goes to local memory.
__global__ void respond_from_table(const uint4* in, float4* out, std::size_t count, float gain) {
  const std::size_t i = thread_in_grid();
  if (i >= count) return;
  float table[kLevels];
  for (unsigned level = 0; level < kLevels; ++level) table[level] = response(level, gain);
  const uint4 v = in[i];
  out[i] = {table[v.x % kLevels], table[v.y % kLevels], table[v.z % kLevels], table[v.w % kLevels]};
}

// A little arithmetic is cheaper than any trip to memory.
__global__ void respond_directly(const uint4* in, float4* out, std::size_t count, float gain) {
  const std::size_t i = thread_in_grid();
  if (i >= count) return;
  const uint4 v = in[i];
  out[i] = {response(v.x, gain), response(v.y, gain), response(v.z, gain), response(v.w, gain)};
}

void respond(const Run& run, void (*kernel)(const uint4*, float4*, std::size_t, float)) {
  const Buffer<std::uint32_t> in = random_words(kLargeFloats);
  const Buffer<float> out = poisoned<float>(kLargeFloats);
  const std::size_t vectors = in.count_as<uint4>();
  const double ms = time_on_gpu([&] {
    kernel<<<blocks_for(vectors), kBlockThreads>>>(in.as<uint4>(), out.as<float4>(), vectors,
                                                   kGain);
  });
  expect_each(out, [] __device__(std::size_t i) { return response(random_word(i), kGain); });
  run.report(ms, in.bytes() + out.bytes());
}

void broken(const Run& run) { respond(run, respond_from_table); }

void fixed(const Run& run) { respond(run, respond_directly); }

}  // namespace

Family indexed_array_family() {
  return {"indexed-array",
          {Size::kLarge},
          {
              {"broken", broken, finding("local-memory"),
               "Each thread fills a table, and indexes it with its data"},
              {"fixed", fixed, kFinalFix, "Computes the four entries that it needs"},
          }};
}

}  // namespace bwprobe::gallery
