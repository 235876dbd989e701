#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kItems = 4;
constexpr unsigned kPieces = 32;  // One for each bank, so that the shared copy has no conflicts.
constexpr unsigned kCoefficients = 3 * kPieces;

__constant__ float constant_curve[kCoefficients];

// A curve over [0, 1) in quadratic pieces. The value decides which coefficients it needs.
template <typename CoefficientAt>
__device__ float on_curve(float x, CoefficientAt at) {
  const auto piece = static_cast<unsigned>(x * kPieces);
  return fmaf(fmaf(at(2 * kPieces + piece), x, at(kPieces + piece)), x, at(piece));
}

__device__ void apply_curve(const float4* in, float4* out, const float* curve) {
  const auto at = [curve](unsigned index) { return curve[index]; };
  float4 values[kItems];
  for (int k = 0; k < kItems; ++k) values[k] = in[interleaved_index(k, kItems)];
  for (int k = 0; k < kItems; ++k) {
    const float4 v = values[k];
    out[interleaved_index(k, kItems)] = {on_curve(v.x, at), on_curve(v.y, at), on_curve(v.z, at),
                                         on_curve(v.w, at)};
  }
}

// Constant memory serves a warp one address at a time, and here a warp asks for about twenty.
__global__ void curve_from_constant(const float4* in, float4* out, const float* /*curve*/) {
  apply_curve(in, out, constant_curve);
}

// Shared memory serves them all at once.
__global__ void curve_from_shared(const float4* in, float4* out, const float* curve) {
  __shared__ float shared_curve[kCoefficients];
  if (threadIdx.x < kCoefficients) shared_curve[threadIdx.x] = curve[threadIdx.x];
  __syncthreads();
  apply_curve(in, out, shared_curve);
}

void copy_to_constant(const Buffer<float>& curve) {
  const Range range(Phase::kSetUp);
  check(
      cudaMemcpyToSymbol(constant_curve, curve.data(), curve.bytes(), 0, cudaMemcpyDeviceToDevice));
}

void apply_with(const Run& run, void (*kernel)(const float4*, float4*, const float*)) {
  const Arrays arrays(kLargeFloats);
  const Buffer<float> curve = random_floats(kCoefficients);
  copy_to_constant(curve);
  const unsigned blocks = blocks_for(arrays.vectors(), kBlockThreads * kItems);
  const double ms = time_on_gpu([&] {
    kernel<<<blocks, kBlockThreads>>>(arrays.in.as<float4>(), arrays.out.as<float4>(),
                                      curve.data());
  });
  expect_each(arrays.out, [] __device__(std::size_t i) {
    return on_curve(random_float(i), [](unsigned index) { return random_float(index); });
  });
  run.report(ms, arrays.bytes_moved());
}

void broken(const Run& run) { apply_with(run, curve_from_constant); }

void fixed(const Run& run) { apply_with(run, curve_from_shared); }

}  // namespace

Family constant_table_family() {
  return {"constant-table",
          {Size::kLarge},
          {
              {"broken", broken, finding("divergent-constant"),
               "Each thread looks up its own entries of a __constant__ table"},
              {"fixed", fixed, kFinalFix, "Each block copies the table to shared memory"},
          }};
}

}  // namespace bwprobe::gallery
