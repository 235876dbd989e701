#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

using Pixel = float4;

// Both are whole numbers of blocks, so neither kernel needs a guard.
constexpr unsigned kWidth = 4096;
constexpr unsigned kHeight = 8192;

// A warp goes down a column, so neighbouring threads are a whole row apart.
__global__ void brighten_down_columns(const Pixel* in, Pixel* out) {
  const std::size_t row = thread_in_grid();
  const std::size_t column = blockIdx.y;
  out[row * kWidth + column] = scaled(in[row * kWidth + column]);
}

// threadIdx.x varies fastest within a warp, so it belongs to the index that varies fastest in
// memory.
__global__ void brighten_along_rows(const Pixel* in, Pixel* out) {
  const std::size_t row = blockIdx.y;
  const std::size_t column = thread_in_grid();
  out[row * kWidth + column] = scaled(in[row * kWidth + column]);
}

void brighten(const Run& run, void (*kernel)(const Pixel*, Pixel*), dim3 grid) {
  const Arrays image(std::size_t{4} * kWidth * kHeight);
  const double ms = time_on_gpu(
      [&] { kernel<<<grid, kBlockThreads>>>(image.in.as<Pixel>(), image.out.as<Pixel>()); });
  expect_scaled(image.out, kFactor);
  run.report(ms, image.bytes_moved());
}

void broken(const Run& run) { brighten(run, brighten_down_columns, {blocks_for(kHeight), kWidth}); }

void fixed(const Run& run) { brighten(run, brighten_along_rows, {blocks_for(kWidth), kHeight}); }

}  // namespace

Family swapped_indices_family() {
  return {"swapped-indices",
          {Size::kLarge},
          {
              {"broken", broken, finding("uncoalesced-strided"),
               "threadIdx.x picks the row of a row-major image"},
              {"fixed", fixed, kFinalFix, "threadIdx.x picks the column"},
          }};
}

}  // namespace bwprobe::gallery
