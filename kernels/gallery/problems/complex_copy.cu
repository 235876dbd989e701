// "My copy is four times slower than cudaMemcpy."

#include <cuComplex.h>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"
#include "kernels/gallery/problems/complex_copy_kernels.cuh"

namespace bwprobe::gallery {
namespace {

constexpr unsigned kTileSide = 16;

struct Shape {
  unsigned width;
  unsigned height;

  std::size_t pixels() const { return std::size_t{width} * height; }
};

Shape image_shape(const Run& run) { return run.by_size(Shape{1024, 3036}, Shape{4096, 16380}); }

struct Images : Arrays {
  explicit Images(std::size_t pixels) : Arrays(2 * pixels) {}

  const cuComplex* source() const { return in.as<cuComplex>(); }
  cuComplex* target() const { return out.as<cuComplex>(); }

  void check_and_report(const Run& run, double ms) const {
    expect_copied(out);
    run.report(ms, bytes_moved());
  }
};

// Each thread reads back only what it wrote itself, so the tile and the barrier buy nothing.
__global__ void copy_shared_tiles(const cuComplex* in, cuComplex* out, Shape shape) {
  __shared__ cuComplex tile[kTileSide][kTileSide];
  const unsigned column = blockIdx.x * kTileSide + threadIdx.x;
  const unsigned row = blockIdx.y * kTileSide + threadIdx.y;
  const bool inside = column < shape.width && row < shape.height;
  const std::size_t i = std::size_t{row} * shape.width + column;
  if (inside) {
    tile[threadIdx.y][threadIdx.x].x = in[i].x;
    tile[threadIdx.y][threadIdx.x].y = in[i].y;
  }
  __syncthreads();
  if (inside) {
    out[i].x = tile[threadIdx.y][threadIdx.x].x;
    out[i].y = tile[threadIdx.y][threadIdx.x].y;
  }
}

void shared_tiles(const Run& run) {
  const Shape shape = image_shape(run);
  const Images images(shape.pixels());
  const dim3 grid(blocks_for(shape.width, kTileSide), blocks_for(shape.height, kTileSide));
  const dim3 block(kTileSide, kTileSide);
  const double ms = time_on_gpu(
      [&] { copy_shared_tiles<<<grid, block>>>(images.source(), images.target(), shape); });
  images.check_and_report(run, ms);
}

// Neighbouring threads copy neighbouring pixels.
__global__ void copy_flat(const cuComplex* in, cuComplex* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i >= count) return;
  out[i] = in[i];
}

using FlatKernel = void (*)(const cuComplex*, cuComplex*, std::size_t);

void run_flat(const Run& run, FlatKernel kernel, std::size_t pixels) {
  const Images images(pixels);
  const double ms = time_on_gpu([&] {
    kernel<<<blocks_for(pixels), kBlockThreads>>>(images.source(), images.target(), pixels);
  });
  images.check_and_report(run, ms);
}

void flat(const Run& run) { run_flat(run, copy_flat, image_shape(run).pixels()); }

void debug(const Run& run) { run_flat(run, copy_flat_debug, image_shape(run).pixels()); }

// Neighbouring threads are a whole row apart, so each uses 8 bytes of the 32 that it fetches.
__global__ void copy_row_per_thread(const cuComplex* in, cuComplex* out, Shape shape) {
  const std::size_t row = thread_in_grid();
  if (row >= shape.height) return;
  for (unsigned column = 0; column < shape.width; ++column) {
    out[row * shape.width + column] = in[row * shape.width + column];
  }
}

void row_per_thread(const Run& run) {
  const Shape shape = image_shape(run);
  const Images images(shape.pixels());
  const auto launch = [&] {
    copy_row_per_thread<<<blocks_for(shape.height), kBlockThreads>>>(images.source(),
                                                                     images.target(), shape);
  };
  images.check_and_report(run, time_on_gpu(launch, kFewRepeats));
}

// `>` lets thread number `count` through. The result is right, so no test notices.
__global__ void copy_past_the_end(const cuComplex* in, cuComplex* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i > count) return;
  out[i] = in[i];
}

// One pixel short of whole blocks: the grid's last thread strays, and only into the padding that
// rounds an allocation up to 512 bytes, where it can neither fault nor corrupt.
void past_the_end(const Run& run) {
  run_flat(run, copy_past_the_end, image_shape(run).pixels() - 1);
}

// With no warm-up, the events also time the loading of the kernel's code.
void first_launch(const Run& run) {
  const std::size_t pixels = image_shape(run).pixels();
  const Images images(pixels);
  double ms = 0;
  {
    const Range range(Phase::kMeasurement);
    Event start, stop;
    start.record();
    copy_flat_cold<<<blocks_for(pixels), kBlockThreads>>>(images.source(), images.target(), pixels);
    stop.record();
    check(cudaGetLastError());
    ms = stop.milliseconds_since(start);
  }
  images.check_and_report(run, ms);
}

void with_memcpy(const Run& run) {
  const Images images(image_shape(run).pixels());
  const double ms = time_on_gpu([&] {
    check(cudaMemcpyAsync(images.target(), images.source(), images.in.bytes(),
                          cudaMemcpyDeviceToDevice));
  });
  images.check_and_report(run, ms);
}

// Two pixels at once: 16 bytes a thread keeps enough in flight to saturate DRAM.
__global__ void copy_pixel_pairs(const float4* in, float4* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i < count) out[i] = in[i];
}

void vectorized(const Run& run) {
  const Images images(image_shape(run).pixels());
  const double ms = time_on_gpu([&] {
    copy_pixel_pairs<<<blocks_for(images.vectors()), kBlockThreads>>>(
        images.in.as<float4>(), images.out.as<float4>(), images.vectors());
  });
  images.check_and_report(run, ms);
}

}  // namespace

Family complex_copy_family() {
  return {"complex-copy",
          {Size::kOriginal, Size::kLarge},
          {
              {"shared-tiles", shared_tiles, finding("redundant-staging"),
               "Stages 16 x 16 tiles through shared memory that no other thread reads"},
              {"flat", flat, kCorrect, "One pixel per thread, by a flat index"},
              {"row-per-thread", row_per_thread, finding("uncoalesced-row-per-thread"),
               "Each thread copies a whole row"},
              {"past-the-end", past_the_end, finding("out-of-bounds"),
               "The guard has > where >= is meant"},
              {"debug", debug, finding("debug-build"), "The flat copy, built with -G"},
              {"first-launch",
               first_launch,
               finding("cold-timing"),
               "Times the kernel's first launch, once",
               {Size::kOriginal}},
              {"memcpy", with_memcpy, kCorrect, "The runtime's own device-to-device copy"},
              {"vectorized", vectorized, kFinalFix, "Two pixels per thread, as one 16-byte access"},
          }};
}

}  // namespace bwprobe::gallery
