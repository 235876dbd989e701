#include "kernels/gallery/harness/timing.h"

#include <chrono>
#include <thread>

#include "kernels/gallery/harness/error.h"
#include "kernels/gallery/harness/range.h"

namespace bwprobe::gallery {

Event::Event() { check(cudaEventCreate(&event_)); }

Event::~Event() { cudaEventDestroy(event_); }

void Event::record(cudaStream_t stream) { check(cudaEventRecord(event_, stream)); }

double Event::milliseconds_since(const Event& start) const {
  check(cudaEventSynchronize(event_));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.event_, event_));
  return milliseconds;
}

void warm_up(const std::function<void()>& work) {
  const Range range(Phase::kWarmUp);
  // The driver clears freed memory in the background, which would take bandwidth from the timing.
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  work();
  finish_gpu_work();
}

double time_on_gpu(const std::function<void()>& launch, int repeats, cudaStream_t stream) {
  warm_up(launch);

  const Range range(Phase::kMeasurement);
  Event start, stop;
  start.record(stream);
  for (int i = 0; i < repeats; ++i) launch();
  stop.record(stream);
  check(cudaGetLastError());
  return stop.milliseconds_since(start) / repeats;
}

double time_on_host(const std::function<void(int)>& step, int steps) {
  warm_up([&] { step(0); });

  const Range range(Phase::kMeasurement);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < steps; ++i) step(i);
  finish_gpu_work();
  const auto stop = std::chrono::steady_clock::now();
  return std::chrono::duration<double, std::milli>(stop - start).count();
}

}  // namespace bwprobe::gallery
