// "I get 160% of peak bandwidth."

#include <chrono>
#include <cmath>
#include <utility>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

// Both sizes are whole numbers of every block's share, so the unrolled kernels need no guard.
std::size_t matrix_floats(const Run& run) { return run.by_size(5120 * 5120, 11520 * 11520); }

enum class Timer { kBeforeSync, kAfterSync };

template <Timer>
__global__ void scale_floats(const float* in, float* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i < count) out[i] = in[i] * kFactor;
}

// A launch only queues work. Without the sync, the clock times the queueing.
template <Timer kTimer>
void host_timer(const Run& run) {
  constexpr int kLaunches = 101;  // Odd, so that the result ends in `out`.
  constexpr unsigned kThreads = 128;
  const Arrays arrays(matrix_floats(run));
  const std::size_t count = arrays.in.count();
  float* from = arrays.in.data();
  float* to = arrays.out.data();
  const auto launch = [&] {
    scale_floats<kTimer><<<blocks_for(count, kThreads), kThreads>>>(from, to, count);
  };
  warm_up(launch);

  std::chrono::duration<double, std::milli> elapsed{};
  {
    const Range range(Phase::kMeasurement);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kLaunches; ++i) {
      launch();
      std::swap(from, to);
    }
    if constexpr (kTimer == Timer::kAfterSync) check(cudaDeviceSynchronize());
    elapsed = std::chrono::steady_clock::now() - start;
    finish_gpu_work();
  }
  expect_scaled(arrays.out, static_cast<float>(std::pow(double{kFactor}, kLaunches)));
  run.report(elapsed.count() / kLaunches, arrays.bytes_moved());
}

constexpr int kVectorsPerLane = 8;
constexpr std::size_t kFloatsPerWarp = kWarpThreads * kVectorsPerLane * 4;

// Reads alone. Each warp stores its maximum, or the compiler would remove the loads.
__global__ void read_maxima(const float4* in, float* maxima) {
  const std::size_t warp = thread_in_grid() / kWarpThreads;
  const unsigned lane = threadIdx.x % kWarpThreads;
  float maximum = 0;
  for (int k = 0; k < kVectorsPerLane; ++k) {
    const float4 v = in[(warp * kVectorsPerLane + k) * kWarpThreads + lane];
    maximum = fmaxf(maximum, fmaxf(fmaxf(v.x, v.y), fmaxf(v.z, v.w)));
  }
  for (int distance = kWarpThreads / 2; distance > 0; distance /= 2) {
    maximum = fmaxf(maximum, __shfl_down_sync(~0u, maximum, distance));
  }
  if (lane == 0) maxima[warp] = maximum;
}

void read_only(const Run& run) {
  const Buffer<float> in = random_floats(matrix_floats(run));
  const Buffer<float> maxima = poisoned<float>(in.count() / kFloatsPerWarp);
  const double ms = time_on_gpu([&] {
    read_maxima<<<blocks_for(maxima.count() * kWarpThreads), kBlockThreads>>>(in.as<float4>(),
                                                                              maxima.data());
  });
  expect_each(maxima, [] __device__(std::size_t warp) {
    float maximum = 0;
    for (std::size_t k = 0; k < kFloatsPerWarp; ++k) {
      maximum = fmaxf(maximum, random_float(warp * kFloatsPerWarp + k));
    }
    return maximum;
  });
  run.report(ms, in.bytes() + maxima.bytes());
}

// Writes alone: a little faster than a copy, since DRAM never turns its bus around.
__global__ void write_random(float4* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i >= count) return;
  out[i] = {random_float(4 * i), random_float(4 * i + 1), random_float(4 * i + 2),
            random_float(4 * i + 3)};
}

void write_only(const Run& run) {
  const Buffer<float> out = poisoned<float>(matrix_floats(run));
  const std::size_t vectors = out.count_as<float4>();
  const double ms = time_on_gpu(
      [&] { write_random<<<blocks_for(vectors), kBlockThreads>>>(out.as<float4>(), vectors); });
  expect_copied(out);
  run.report(ms, out.bytes());
}

// A buffer seen as a one-dimensional texture of float4.
class Texture {
 public:
  explicit Texture(const Buffer<float>& buffer) {
    const Range range(Phase::kSetUp);
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear.devPtr = buffer.data();
    resource.res.linear.desc = cudaCreateChannelDesc<float4>();
    resource.res.linear.sizeInBytes = buffer.bytes();
    cudaTextureDesc sampling{};
    sampling.readMode = cudaReadModeElementType;
    check(cudaCreateTextureObject(&handle_, &resource, &sampling, nullptr));
  }
  Texture(const Texture&) = delete;
  Texture& operator=(const Texture&) = delete;
  ~Texture() { cudaDestroyTextureObject(handle_); }

  cudaTextureObject_t handle() const { return handle_; }

 private:
  cudaTextureObject_t handle_ = 0;
};

// Textures and plain loads share one cache on today's GPUs, so this gains nothing.
__global__ void scale_from_texture(cudaTextureObject_t in, float4* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i < count) out[i] = scaled(tex1Dfetch<float4>(in, static_cast<int>(i)));
}

void from_texture(const Run& run) {
  const Arrays arrays(matrix_floats(run));
  const Texture in(arrays.in);
  const double ms = time_on_gpu([&] {
    scale_from_texture<<<blocks_for(arrays.vectors()), kBlockThreads>>>(
        in.handle(), arrays.out.as<float4>(), arrays.vectors());
  });
  expect_scaled(arrays.out, kFactor);
  run.report(ms, arrays.bytes_moved());
}

constexpr int kLoadsInFlight = 4;

// 32-bit loads are enough when each thread issues several before it waits for the first.
__global__ void scale_loads_in_flight(const float* in, float* out) {
  float values[kLoadsInFlight];
  for (int k = 0; k < kLoadsInFlight; ++k) values[k] = in[interleaved_index(k, kLoadsInFlight)];
  for (int k = 0; k < kLoadsInFlight; ++k) {
    out[interleaved_index(k, kLoadsInFlight)] = values[k] * kFactor;
  }
}

void loads_in_flight(const Run& run) {
  const Arrays arrays(matrix_floats(run));
  const unsigned blocks = blocks_for(arrays.in.count(), kBlockThreads * kLoadsInFlight);
  const double ms = time_on_gpu([&] {
    scale_loads_in_flight<<<blocks, kBlockThreads>>>(arrays.in.data(), arrays.out.data());
  });
  expect_scaled(arrays.out, kFactor);
  run.report(ms, arrays.bytes_moved());
}

// An SM holds only so many blocks, so blocks of one warp leave half of it or more empty.
template <unsigned kThreads>
__global__ void scale_in_blocks_of(const float4* in, float4* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i < count) out[i] = scaled(in[i]);
}

template <unsigned kThreads>
void in_blocks_of(const Run& run) {
  const Arrays arrays(matrix_floats(run));
  const double ms = time_on_gpu([&] {
    scale_in_blocks_of<kThreads><<<blocks_for(arrays.vectors(), kThreads), kThreads>>>(
        arrays.in.as<float4>(), arrays.out.as<float4>(), arrays.vectors());
  });
  expect_scaled(arrays.out, kFactor);
  run.report(ms, arrays.bytes_moved());
}

}  // namespace

Family scale_family() {
  return {
      "scale",
      {Size::kOriginal, Size::kLarge},
      {
          {"timer-before-sync", host_timer<Timer::kBeforeSync>, finding("timer-before-sync"),
           "Reads the host clock while 101 launches are still running"},
          {"timer-after-sync", host_timer<Timer::kAfterSync>, finding("narrow-access"),
           "Waits, then reads the clock: a true time, of one float per thread"},
          {"read-only", read_only, kCorrect, "Only reads: the maximum of each 1024 floats"},
          {"write-only", write_only, kCorrect, "Only writes"},
          {"texture", from_texture, kCorrect, "Reads through a texture"},
          {"loads-in-flight", loads_in_flight, kCorrect, "Four 32-bit loads in flight per thread"},
          {"small-blocks", in_blocks_of<kWarpThreads>, finding("low-occupancy"),
           "128-bit accesses, in blocks of one warp"},
          {"vectorized", in_blocks_of<kBlockThreads>, kFinalFix,
           "128-bit accesses, in blocks of 256"},
      }};
}

}  // namespace bwprobe::gallery
