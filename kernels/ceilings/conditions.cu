#include <string>

#include "kernels/ceilings/measure.h"
#include "kernels/ceilings/timing.cuh"

namespace bwprobe::ceilings {
namespace {

constexpr long long kWatchNs = 20'000'000;
// Far above the timer's step, and far below another process's time slice.
constexpr long long kPauseNs = 200'000;

struct Watch {
  long long cycles;
  long long paused_ns;
};

__device__ long long wall_ns() {
  long long time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// Spins on the clock. It jumps whenever the GPU is given to another process.
__global__ void watch_clock(Watch* watch) {
  const long long first_cycle = clock64();
  const long long start = wall_ns();
  long long paused = 0;
  for (long long last = start; last - start < kWatchNs;) {
    const long long now = wall_ns();
    if (now - last > kPauseNs) paused += now - last;
    last = now;
  }
  *watch = {clock64() - first_cycle, paused};
}

}  // namespace

void check_conditions(Ceilings& ceilings) {
  const Memory result = device_memory(sizeof(Watch));
  watch_clock<<<1, 1>>>(reinterpret_cast<Watch*>(result.get()));
  Watch watch;
  check(cudaMemcpy(&watch, result.get(), sizeof watch, cudaMemcpyDeviceToHost));

  const long long megahertz = 1000 * watch.cycles / kWatchNs;
  const long long rated = ceilings.device.sm_clock_khz / 1000;
  if (watch.paused_ns > kWatchNs / 20) {
    ceilings.doubt = "another process had the GPU for " +
                     std::to_string(100 * watch.paused_ns / kWatchNs) + "% of the time";
  } else if (megahertz < rated * 7 / 10) {
    ceilings.capped_clock_khz = static_cast<std::uint32_t>(1000 * megahertz);
  }
}

}  // namespace bwprobe::ceilings
