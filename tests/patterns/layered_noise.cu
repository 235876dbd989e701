// Functions that are compiled apart save their callers' registers at each call; the twin inlines
// them.
#include "fill.h"

template <bool kInlined>
struct Noise;

#define NOISE(kInlined, how)                                                 \
  template <>                                                                \
  struct Noise<kInlined> {                                                   \
    static __device__ how float wave(float x) { return x * (1 - x) * 3.9f; } \
    static __device__ how float blend(float x, float y, float z, float w) {  \
      return wave(x) * y + wave(y) * z + wave(z) * w + wave(w) * x;          \
    }                                                                        \
  };
NOISE(false, __noinline__)
NOISE(true, __forceinline__)

template <bool kInlined>
__global__ void layer(const float4* in, float* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 at = in[i];
  float sum = 0;
  for (int octave = 1; octave <= 8; ++octave)
    sum += Noise<kInlined>::blend(at.x / octave, at.y, at.z, at.w);
  out[i] = sum;
}

int main(int argc, char** argv) {
  const unsigned count = 1 << 24;
  const auto* in = reinterpret_cast<float4*>(hashed<float>(4 * size_t{count}));
  float* out = on_gpu<float>(count);
  const auto kernel = is_good(argc, argv) ? layer<true> : layer<false>;
  report([&] { kernel<<<count / 256, 256>>>(in, out); });
}
