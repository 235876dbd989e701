#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr std::size_t kFloats = 128 * kMebibyte / sizeof(float);

// A kernel can read pinned memory where it lies, but every launch brings it over the bus again.
struct LeftOnHost {
  explicit LeftOnHost(const PinnedFloats& host) {
    const Range range(Phase::kSetUp);
    check(cudaHostGetDevicePointer(&mapped, host.data(), 0));
  }
  const float* data() const { return mapped; }

  float* mapped = nullptr;
};

// The input never changes, so one upload serves all the launches.
struct Uploaded {
  explicit Uploaded(const PinnedFloats& host) : copy(poisoned<float>(host.count())) {
    const Range range(Phase::kSetUp);
    check(cudaMemcpy(copy.data(), host.data(), host.bytes(), cudaMemcpyHostToDevice));
  }
  const float* data() const { return copy.data(); }

  Buffer<float> copy;
};

template <typename Input>
void scale_from(const Run& run) {
  const PinnedFloats host = random_floats_on_host(kFloats);
  const Input in(host);
  const Buffer<float> out = poisoned<float>(kFloats);
  const double ms = time_on_gpu([&] { launch_scale<Input>(in.data(), out.data(), kFloats); });
  expect_scaled(out, kFactor);
  run.report(ms, host.bytes() + out.bytes());
}

}  // namespace

Family host_memory_family() {
  return {"host-memory",
          {Size::kLarge},
          {
              {"broken", scale_from<LeftOnHost>, finding("host-memory-access"),
               "Every launch reads the same input from pinned host memory"},
              {"fixed", scale_from<Uploaded>, kFinalFix, "Uploads the input once"},
          }};
}

}  // namespace bwprobe::gallery
