#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kBatches = 4;
constexpr std::size_t kBatchFloats = 16 * kMebibyte / sizeof(float);

template <std::size_t kPieceFloats>
struct Pieces;

// A copy takes microseconds whatever its size, and the bus moves 16 KiB in a fraction of one.
template <std::size_t kPieceFloats>
void upload_in(const Run& run) {
  const PinnedFloats host = random_floats_on_host(kBatches * kBatchFloats);
  const Buffer<float> data = poisoned<float>(host.count());
  const auto process_batch = [&](int index) {
    const std::size_t first = index * kBatchFloats;
    for (std::size_t at = first; at < first + kBatchFloats; at += kPieceFloats) {
      check(cudaMemcpyAsync(data.data() + at, host.data() + at, kPieceFloats * sizeof(float),
                            cudaMemcpyHostToDevice));
    }
    launch_scale<Pieces<kPieceFloats>>(data.data() + first, data.data() + first, kBatchFloats);
  };
  const double ms = time_on_host(process_batch, kBatches);
  expect_scaled(data, kFactor);
  run.report_time(ms);
}

}  // namespace

Family small_copies_family() {
  return {"small-copies",
          {Size::kLarge},
          {
              {"broken", upload_in<4096>, finding("small-copies"),
               "Uploads each batch in pieces of 16 KiB"},
              {"fixed", upload_in<kBatchFloats>, kFinalFix, "Uploads it in one copy"},
          }};
}

}  // namespace bwprobe::gallery
