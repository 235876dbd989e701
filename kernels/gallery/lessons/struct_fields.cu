#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

struct Particle {
  float x, y, z, mass;
};

constexpr std::size_t kParticles = std::size_t{64} << 20;

// Memory is fetched 32 bytes at a time, so every mass drags an unused position along.
__global__ void weigh_particles(const Particle* particles, float* weights, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i < count) weights[i] = particles[i].mass * kFactor;
}

void broken(const Run& run) {
  const Buffer<Particle> particles = generated<Particle>(kParticles, [] __device__(std::size_t i) {
    return Particle{random_float(i + 1), random_float(i + 2), random_float(i + 3), random_float(i)};
  });
  const Buffer<float> weights = poisoned<float>(kParticles);
  const double ms = time_on_gpu([&] {
    weigh_particles<<<blocks_for(kParticles), kBlockThreads>>>(particles.data(), weights.data(),
                                                               kParticles);
  });
  expect_scaled(weights, kFactor);
  run.report(ms, 2 * weights.bytes());
}

// With the masses side by side every byte fetched is used, and a thread can take four at once.
__global__ void weigh_masses(const float4* masses, float4* weights, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i < count) weights[i] = scaled(masses[i]);
}

void fixed(const Run& run) {
  const Arrays arrays(kParticles);
  const double ms = time_on_gpu([&] {
    weigh_masses<<<blocks_for(arrays.vectors()), kBlockThreads>>>(
        arrays.in.as<float4>(), arrays.out.as<float4>(), arrays.vectors());
  });
  expect_scaled(arrays.out, kFactor);
  run.report(ms, arrays.bytes_moved());
}

}  // namespace

Family struct_fields_family() {
  return {"struct-fields",
          {Size::kLarge},
          {
              {"broken", broken, finding("uncoalesced-struct-fields"),
               "Reads one field from an array of structs"},
              {"fixed", fixed, kFinalFix, "Keeps that field in an array of its own"},
          }};
}

}  // namespace bwprobe::gallery
