#include <vector>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kBatches = 8;
constexpr std::size_t kBatchFloats = 16 * kMebibyte / sizeof(float);
constexpr std::size_t kFloats = kBatches * kBatchFloats;

// The GPU can fetch only from pinned memory. From any other, the CPU first copies each batch into
// a pinned buffer of the driver's, and that copy is slower than the bus.
template <typename HostBuffer>
void upload_from(const Run& run) {
  const HostBuffer host = random_floats_on_host<HostBuffer>(kFloats);
  const Buffer<float> batch = poisoned<float>(kBatchFloats);
  const Buffer<float> out = poisoned<float>(kFloats);
  const auto process_batch = [&](int index) {
    const std::size_t first = index * kBatchFloats;
    check(
        cudaMemcpyAsync(batch.data(), host.data() + first, batch.bytes(), cudaMemcpyHostToDevice));
    launch_scale<HostBuffer>(batch.data(), out.data() + first, kBatchFloats);
  };
  const double ms = time_on_host(process_batch, kBatches);
  expect_scaled(out, kFactor);
  run.report_time(ms);
}

}  // namespace

Family pageable_upload_family() {
  return {"pageable-upload",
          {Size::kLarge},
          {
              {"broken", upload_from<std::vector<float>>, finding("pageable-transfer"),
               "Uploads batches from a std::vector"},
              {"fixed", upload_from<PinnedFloats>, kFinalFix, "Uploads them from pinned memory"},
          }};
}

}  // namespace bwprobe::gallery
