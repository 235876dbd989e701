// "Eight tiles per thread is twenty times slower than one."

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

using Tile = float4;  // The top row in x and y, the bottom row in z and w.

constexpr unsigned kTilesPerThread = 8;

std::size_t image_floats(const Run& run) {
  return run.by_size(std::size_t{2048} * 2048, kLargeFloats);
}

// The 2 x 2 Haar transform: the sum, then the horizontal, vertical and diagonal differences.
__device__ Tile haar(Tile t) {
  return {(t.x + t.y) + (t.z + t.w), (t.x - t.y) + (t.z - t.w), (t.x + t.y) - (t.z + t.w),
          (t.x - t.y) - (t.z - t.w)};
}

void expect_transformed(const Buffer<float>& out) {
  expect_each(out, [] __device__(std::size_t i) {
    const std::size_t corner = i % 4;
    const std::size_t first = i - corner;
    const Tile t = haar({random_float(first), random_float(first + 1), random_float(first + 2),
                         random_float(first + 3)});
    return corner == 0 ? t.x : corner == 1 ? t.y : corner == 2 ? t.z : t.w;
  });
}

// Eight consecutive tiles each put neighbouring threads 128 bytes apart.
__global__ void transform_eight_tiles(const Tile* in, Tile* out, std::size_t count) {
  const std::size_t first = thread_in_grid() * kTilesPerThread;
  for (std::size_t i = first; i < first + kTilesPerThread && i < count; ++i) {
    out[i] = haar(in[i]);
  }
}

void eight_tiles(const Run& run) {
  const Arrays tiles(image_floats(run));
  const unsigned blocks = blocks_for(tiles.vectors(), kBlockThreads * kTilesPerThread);
  const double ms = time_on_gpu([&] {
    transform_eight_tiles<<<blocks, kBlockThreads>>>(tiles.in.as<Tile>(), tiles.out.as<Tile>(),
                                                     tiles.vectors());
  });
  expect_transformed(tiles.out);
  run.report(ms, tiles.bytes_moved());
}

// Meant to time the loads alone. With nothing stored, the compiler removes them too.
__global__ void transform_without_stores(const Tile* in, Tile* /*out*/, std::size_t count) {
  const std::size_t first = thread_in_grid() * kTilesPerThread;
  if (first + kTilesPerThread > count) return;
  for (unsigned k = 0; k < kTilesPerThread; ++k) haar(in[first + k]);
}

void no_stores(const Run& run) {
  const Arrays tiles(image_floats(run));
  const unsigned blocks = blocks_for(tiles.vectors(), kBlockThreads * kTilesPerThread);
  const double ms = time_on_gpu([&] {
    transform_without_stores<<<blocks, kBlockThreads>>>(tiles.in.as<Tile>(), tiles.out.as<Tile>(),
                                                        tiles.vectors());
  });
  expect_untouched(tiles.out);
  run.report_time(ms);
}

// Neighbouring threads take neighbouring tiles.
__global__ void transform_one_tile(const Tile* in, Tile* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i < count) out[i] = haar(in[i]);
}

void one_tile(const Run& run) {
  const Arrays tiles(image_floats(run));
  const double ms = time_on_gpu([&] {
    transform_one_tile<<<blocks_for(tiles.vectors()), kBlockThreads>>>(
        tiles.in.as<Tile>(), tiles.out.as<Tile>(), tiles.vectors());
  });
  expect_transformed(tiles.out);
  run.report(ms, tiles.bytes_moved());
}

}  // namespace

Family tile_transform_family() {
  return {"tile-transform",
          {Size::kOriginal, Size::kLarge},
          {
              {"eight-tiles", eight_tiles, finding("uncoalesced-row-per-thread"),
               "Eight consecutive 2 x 2 tiles per thread"},
              {"no-stores", no_stores, finding("no-memory-traffic"),
               "Drops the stores, so the compiler drops the work"},
              {"one-tile", one_tile, kFinalFix, "One tile per thread"},
          }};
}

}  // namespace bwprobe::gallery
