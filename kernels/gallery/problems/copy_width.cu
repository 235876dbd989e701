// "Is my card misconfigured?"

#include <thrust/copy.h>
#include <thrust/execution_policy.h>

#include <stdexcept>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

std::size_t buffer_floats(const Run& run) {
  return run.by_size(128 * kMebibyte / sizeof(float), kLargeFloats);
}

void with_memcpy(const Run& run) {
  const Arrays arrays(buffer_floats(run));
  const double ms = time_on_gpu([&] {
    check(cudaMemcpyAsync(arrays.out.data(), arrays.in.data(), arrays.in.bytes(),
                          cudaMemcpyDeviceToDevice));
  });
  expect_copied(arrays.out);
  run.report(ms, arrays.bytes_moved());
}

void with_thrust(const Run& run) {
  const Arrays arrays(buffer_floats(run));
  const float* in = arrays.in.data();
  const double ms = time_on_gpu([&] {
    thrust::copy(thrust::cuda::par_nosync, in, in + arrays.in.count(), arrays.out.data());
  });
  expect_copied(arrays.out);
  run.report(ms, arrays.bytes_moved());
}

// With one element a thread, its width sets the bytes in flight, and so the bandwidth.
// `Tag` only gives variants that share a width a kernel name each.
template <typename Element, typename... Tag>
__global__ void copy_as(const Element* in, Element* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i < count) out[i] = in[i];
}

template <typename Element, typename... Tag>
void launch_copy(const Arrays& arrays, unsigned threads = kBlockThreads) {
  const std::size_t count = arrays.in.count_as<Element>();
  copy_as<Element, Tag...><<<blocks_for(count, threads), threads>>>(
      arrays.in.as<Element>(), arrays.out.as<Element>(), count);
}

template <typename Element>
void with_width_of(const Run& run) {
  const Arrays arrays(buffer_floats(run));
  const double ms = time_on_gpu([&] { launch_copy<Element>(arrays); });
  expect_copied(arrays.out);
  run.report(ms, arrays.bytes_moved());
}

struct GibAsGb;
struct CountedOnce;
struct TooManyThreads;

// Data sheets count 10^9 bytes to the GB. Dividing by 2^30 makes the card look 7% slower.
void gib_as_gb(const Run& run) {
  const Arrays arrays(buffer_floats(run));
  const double ms = time_on_gpu([&] { launch_copy<float4, GibAsGb>(arrays); });
  expect_copied(arrays.out);
  run.report_bandwidth(ms, static_cast<double>(arrays.bytes_moved()) / (1 << 30) / (ms / 1e3));
}

// Each byte crosses the bus twice, in and out. Counting it once halves the figure.
void counted_once(const Run& run) {
  const Arrays arrays(buffer_floats(run));
  const double ms = time_on_gpu([&] { launch_copy<float4, CountedOnce>(arrays); });
  expect_copied(arrays.out);
  run.report(ms, arrays.in.bytes());
}

// A block holds at most 1024 threads. The launch is refused, and the events time nothing.
void too_many_threads(const Run& run) {
  const Arrays arrays(buffer_floats(run));
  double ms = 0;
  {
    const Range range(Phase::kMeasurement);
    Event start, stop;
    start.record();
    launch_copy<float4, TooManyThreads>(arrays, 2048);
    stop.record();
    ms = stop.milliseconds_since(start);
  }
  run.report_time(ms);

  // Collected only now, so that the error does not fail the next launch's check.
  if (cudaGetLastError() == cudaSuccess) throw std::runtime_error("the launch was not refused");
  expect_untouched(arrays.out);
}

}  // namespace

Family copy_width_family() {
  return {"copy-width",
          {Size::kOriginal, Size::kLarge},
          {
              {"memcpy", with_memcpy, kCorrect, "The runtime's own device-to-device copy"},
              {"thrust", with_thrust, kCorrect, "Thrust's copy"},
              {"char", with_width_of<char>, finding("narrow-access"), "One byte per thread"},
              {"float", with_width_of<float>, finding("narrow-access"), "4 bytes per thread"},
              {"float2", with_width_of<float2>, kCorrect, "8 bytes per thread, as two floats"},
              {"double", with_width_of<double>, kCorrect, "8 bytes per thread, as one double"},
              {"double2", with_width_of<double2>, kCorrect, "16 bytes per thread, as two doubles"},
              {"gib-as-gb",
               gib_as_gb,
               finding("bandwidth-miscounted"),
               "Divides by 2^30 and calls it GB/s",
               {Size::kLarge}},
              {"counted-once",
               counted_once,
               finding("bandwidth-miscounted"),
               "Counts the bytes read but not the bytes written",
               {Size::kLarge}},
              {"too-many-threads", too_many_threads, finding("launch-failed"),
               "Times an unchecked launch of 2048 threads a block"},
              {"float4", with_width_of<float4>, kFinalFix, "16 bytes per thread, as four floats"},
          }};
}

}  // namespace bwprobe::gallery
