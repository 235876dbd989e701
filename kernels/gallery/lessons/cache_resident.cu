#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

template <typename Tag>
void measure_bandwidth(const Run& run, std::size_t floats) {
  const Arrays arrays(floats);
  const double ms =
      time_on_gpu([&] { launch_scale<Tag>(arrays.in.data(), arrays.out.data(), floats); });
  expect_scaled(arrays.out, kFactor);
  run.report(ms, arrays.bytes_moved());
}

struct InsideL2;
struct BeyondL2;

// Together the buffers fill under half of L2. After the warm-up, no launch needs DRAM.
void broken(const Run& run) {
  int l2_bytes = 0;
  check(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, 0));
  const std::size_t vectors = static_cast<std::size_t>(l2_bytes) / 5 / sizeof(float4);
  measure_bandwidth<InsideL2>(run, 4 * vectors);
}

void fixed(const Run& run) { measure_bandwidth<BeyondL2>(run, kLargeFloats); }

}  // namespace

Family cache_resident_family() {
  return {"cache-resident",
          {Size::kLarge},
          {
              {"broken", broken, finding("cache-resident"),
               "Prints a bandwidth from relaunching on buffers that fit L2"},
              {"fixed", fixed, kFinalFix, "Measures on buffers many times the size of L2"},
          }};
}

}  // namespace bwprobe::gallery
