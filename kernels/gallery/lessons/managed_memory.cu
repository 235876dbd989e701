#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kBatches = 7;
constexpr std::size_t kBatchFloats = 16 * kMebibyte / sizeof(float);
constexpr std::size_t kFloats = kBatches * kBatchFloats;

// Written by the CPU, so the pages start out in host memory.
Buffer<float, Memory::kManaged> managed_input() {
  const Range range(Phase::kSetUp);
  Buffer<float, Memory::kManaged> in(kFloats);
  for (std::size_t i = 0; i < kFloats; ++i) in.data()[i] = random_float(i);
  return in;
}

// The kernel stalls on each missing page while the driver fetches it.
struct OnDemand {
  static void prepare(const float* /*batch*/) {}
};

// One bulk transfer moves the batch before the kernel asks for it.
struct Prefetched {
  static void prepare(const float* batch) {
#if CUDART_VERSION >= 13000
    const cudaMemLocation gpu{cudaMemLocationTypeDevice, 0};
#else
    const int gpu = 0;
#endif
    check(cudaMemPrefetchAsync(batch, kBatchFloats * sizeof(float), gpu, 0));
  }
};

template <typename Migration>
void scale_batches(const Run& run) {
  const auto in = managed_input();
  const Buffer<float> out = poisoned<float>(kFloats);
  const auto scale_batch = [&](int index) {
    const std::size_t first = index * kBatchFloats;
    Migration::prepare(in.data() + first);
    launch_scale<Migration>(in.data() + first, out.data() + first, kBatchFloats);
  };
  const double ms = time_on_host(scale_batch, kBatches);
  expect_scaled(out, kFactor);
  run.report_time(ms);
}

}  // namespace

Family managed_memory_family() {
  return {"managed-memory",
          {Size::kLarge},
          {
              {"broken", scale_batches<OnDemand>, finding("managed-memory-faults"),
               "Kernels fault in managed pages that the CPU wrote"},
              {"fixed", scale_batches<Prefetched>, kFinalFix,
               "Prefetches each batch before its kernel"},
          }};
}

}  // namespace bwprobe::gallery
