#include <array>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/stream.h"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kBatches = 16;
constexpr std::size_t kBatchFloats = 8 * kMebibyte / sizeof(float);

template <int kStreams>
struct Streams;

// The bus carries both directions at once, and a stream does one thing at a time.
template <int kStreams>
void stream_through(const Run& run) {
  const PinnedFloats in = random_floats_on_host(kBatches * kBatchFloats);
  const PinnedFloats out = random_floats_on_host(in.count());
  const Buffer<float> data = poisoned<float>(in.count());
  const std::array<NonBlockingStream, kStreams> streams;
  const auto process_batch = [&](int index) {
    constexpr std::size_t kBytes = kBatchFloats * sizeof(float);
    const std::size_t first = index * kBatchFloats;
    float* batch = data.data() + first;
    cudaStream_t stream = streams.at(index % kStreams).get();
    check(cudaMemcpyAsync(batch, in.data() + first, kBytes, cudaMemcpyHostToDevice, stream));
    launch_scale<Streams<kStreams>>(batch, batch, kBatchFloats, stream);
    check(cudaMemcpyAsync(out.data() + first, batch, kBytes, cudaMemcpyDeviceToHost, stream));
  };
  const double ms = time_on_host(process_batch, kBatches);
  expect_scaled(data, kFactor);
  run.report_time(ms);
}

}  // namespace

Family one_queue_family() {
  return {"one-queue",
          {Size::kLarge},
          {
              {"broken", stream_through<1>, finding("transfer-bound"),
               "Uploads, scales and downloads independent batches on one stream"},
              {"fixed", stream_through<4>, kFinalFix, "Takes turns on four streams"},
          }};
}

}  // namespace bwprobe::gallery
