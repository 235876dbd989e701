// Three passes work out one formula, each over the whole grid in a loop; the twin makes one pass.
#include "kernels.h"

constexpr int kFewBlocks = 2048;

template <class Formula>
__global__ void for_all(Formula formula) {
  for (int i = thread_index(); i < kVectors; i += kFewBlocks * kThreads) formula(i);
}

struct Scale {
  const float4* in;
  float4* out;
  __device__ void operator()(int i) const { out[i] = times(in[i], 0.5f); }
};

struct Add {
  const float4* more;
  float4* sum;
  __device__ void operator()(int i) const { sum[i] = plus(sum[i], more[i]); }
};

__global__ void update(const float4* force, const float4* drag, float4* velocity) {
  const int i = thread_index();
  velocity[i] = plus(velocity[i], plus(times(force[i], 0.5f), drag[i]));
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  float4 *force = on_gpu<float4>(kVectors), *drag = on_gpu<float4>(kVectors);
  float4 *change = on_gpu<float4>(kVectors), *velocity = on_gpu<float4>(kVectors);
  report([&] {
    if (good) return update<<<kBlocks, kThreads>>>(force, drag, velocity);
    for_all<<<kFewBlocks, kThreads>>>(Scale{force, change});
    for_all<<<kFewBlocks, kThreads>>>(Add{drag, change});
    for_all<<<kFewBlocks, kThreads>>>(Add{change, velocity});
  });
}
