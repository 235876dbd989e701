#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr std::size_t kCount = std::size_t{16} << 20;
constexpr unsigned kKinds = 4;
constexpr int kSteps = 512;

__device__ float orbit(float x, float offset) {
#pragma unroll 64
  for (int step = 0; step < kSteps; ++step) x = fmaf(x, x, offset);
  return x;
}

__device__ float evolve(float x, unsigned kind) {
  if (kind == 0) return orbit(x, -1.5f);
  if (kind == 1) return orbit(x, -1.6f);
  if (kind == 2) return orbit(x, -1.7f);
  return orbit(x, -1.8f);
}

// Items come in runs of one kind. A warp runs each branch that any of its threads takes, one after
// another: all four when the runs are of 1, and only one when they are of 32.
template <unsigned kRunLength>
__global__ void evolve_items(const float* in, float* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i < count) out[i] = evolve(in[i], i / kRunLength % kKinds);
}

template <unsigned kRunLength>
void evolve_in_runs_of(const Run& run) {
  const Arrays arrays(kCount);
  const double ms = time_on_gpu([&] {
    evolve_items<kRunLength>
        <<<blocks_for(kCount), kBlockThreads>>>(arrays.in.data(), arrays.out.data(), kCount);
  });
  // Choosing the offset rather than the branch keeps the check itself from diverging.
  expect_each(arrays.out, [] __device__(std::size_t i) {
    const unsigned kind = i / kRunLength % kKinds;
    return orbit(random_float(i), kind == 0   ? -1.5f
                                  : kind == 1 ? -1.6f
                                  : kind == 2 ? -1.7f
                                              : -1.8f);
  });
  run.report_time(ms);
}

}  // namespace

Family warp_divergence_family() {
  return {"warp-divergence",
          {Size::kLarge},
          {
              {"broken", evolve_in_runs_of<1>, finding("warp-divergence"),
               "Neighbouring threads take four different branches"},
              {"fixed", evolve_in_runs_of<kWarpThreads>, kFinalFix,
               "The items are grouped so that a warp takes one branch"},
          }};
}

}  // namespace bwprobe::gallery
