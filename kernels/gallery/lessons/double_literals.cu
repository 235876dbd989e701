#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr std::size_t kFloats = 256 * kMebibyte / sizeof(float);

// Both encode linear light with the PQ curve of HDR video, for which a float has digits to spare.

// A literal without a suffix is a double, and so is every operation that it takes part in.
struct DoubleLiterals {
  __device__ static float encode(float light) {
    const float power = pow(light, 0.1593017578125);
    return pow((0.8359375 + 18.8515625 * power) / (1.0 + 18.6875 * power), 78.84375);
  }
};

// In float, the GPU also has instructions for the logarithm and exponential that make up a power.
struct FloatLiterals {
  __device__ static float encode(float light) {
    const float power = __powf(light, 0.1593017578125f);
    return __powf(__fdividef(0.8359375f + 18.8515625f * power, 1.0f + 18.6875f * power), 78.84375f);
  }
};

template <typename Curve>
__global__ void encode_light(const float4* in, float4* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i >= count) return;
  const float4 v = in[i];
  out[i] = {Curve::encode(v.x), Curve::encode(v.y), Curve::encode(v.z), Curve::encode(v.w)};
}

template <typename Curve>
void encode_with(const Run& run) {
  const Arrays arrays(kFloats);
  const double ms = time_on_gpu([&] {
    encode_light<Curve><<<blocks_for(arrays.vectors()), kBlockThreads>>>(
        arrays.in.as<float4>(), arrays.out.as<float4>(), arrays.vectors());
  });
  expect_each(arrays.out, [] __device__(std::size_t i) { return Curve::encode(random_float(i)); });
  run.report(ms, arrays.bytes_moved());
}

}  // namespace

Family double_literals_family() {
  return {"double-literals",
          {Size::kLarge},
          {
              {"broken", encode_with<DoubleLiterals>, finding("double-precision"),
               "Double literals turn a curve over floats into FP64"},
              {"fixed", encode_with<FloatLiterals>, kFinalFix,
               "The same curve with float literals and intrinsics"},
          }};
}

}  // namespace bwprobe::gallery
