// COUNT steps of a launch, a clock read and an NVTX range. Prints the process's peak memory.
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "support.h"

__global__ void do_nothing() {}

struct Resident {
  double anonymous_mb = 0;
  double total_mb = 0;
};

// From smaps, because sandboxed kernels leave these sums out of /proc/self/status.
Resident resident_now() {
  Resident sum;
  std::ifstream mappings("/proc/self/smaps");
  for (std::string line; std::getline(mappings, line);) {
    double kibibytes = 0;
    if (sscanf(line.c_str(), "Anonymous: %lf", &kibibytes) == 1)
      sum.anonymous_mb += kibibytes * 1024 / 1e6;
    if (sscanf(line.c_str(), "Rss: %lf", &kibibytes) == 1) sum.total_mb += kibibytes * 1024 / 1e6;
  }
  return sum;
}

int main(int argc, char** argv) {
  long steps_done = 0;
  Resident peak;
  volatile double last_step_at;
  time_loop(count_argument(argc, argv), [&] {
    nvtxRangePushA("step");
    do_nothing<<<1, 32>>>();
    last_step_at = now_ms();
    nvtxRangePop();
    if (steps_done++ % 20000 != 0) return;
    const Resident now = resident_now();
    peak = {std::max(peak.anonymous_mb, now.anonymous_mb), std::max(peak.total_mb, now.total_mb)};
  });
  printf("anonymous_mb=%.1f\ntotal_mb=%.1f\n", peak.anonymous_mb, peak.total_mb);
}
