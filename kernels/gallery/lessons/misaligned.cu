#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kItems = 4;

// After a header of one float, a warp's 128 bytes straddle five 32-byte sectors instead of four.
// The caches hand the spare sector to the next warp, so this costs far less than it once did.
template <std::size_t kHeaderFloats>
__global__ void copy_payload(const float* in, float* out) {
  float values[kItems];
  for (int k = 0; k < kItems; ++k) values[k] = in[kHeaderFloats + interleaved_index(k, kItems)];
  for (int k = 0; k < kItems; ++k) out[kHeaderFloats + interleaved_index(k, kItems)] = values[k];
}

template <std::size_t kHeaderFloats>
void copy_after_header(const Run& run) {
  const Arrays arrays(kHeaderFloats + kLargeFloats);
  const unsigned blocks = blocks_for(kLargeFloats, kBlockThreads * kItems);
  const double ms = time_on_gpu([&] {
    copy_payload<kHeaderFloats><<<blocks, kBlockThreads>>>(arrays.in.data(), arrays.out.data());
  });
  expect_each(arrays.out.data() + kHeaderFloats, kLargeFloats,
              [] __device__(std::size_t i) { return random_float(kHeaderFloats + i); });
  run.report(ms, 2 * kLargeFloats * sizeof(float));
}

}  // namespace

Family misaligned_family() {
  return {"misaligned",
          {Size::kLarge},
          {
              {"broken", copy_after_header<1>, finding("misaligned-access"),
               "The payload starts 4 bytes into its buffer"},
              {"fixed", copy_after_header<64>, kFinalFix, "The header is padded to 256 bytes"},
          }};
}

}  // namespace bwprobe::gallery
