#pragma once

#include <cupti_pcsampling.h>

#include <functional>
#include <map>

#include "capture/device.h"
#include "capture/samples.h"
#include "probe/cuda/linked_code.h"

namespace bwprobe::probe {

// CUPTI's PC sampling, until the process ends. No RangeProfiler may be enabled meanwhile, and a
// kernel that was timed or counted since its module was loaded gets no samples.
class StallSampler {
 public:
  StallSampler(CUcontext context, const Device& device);

  // `launch` runs one kernel, which takes about `time`, and waits for it.
  StallSample sample(const LaunchKey& key, const std::vector<LinkedFunction>& functions, Time time,
                     const std::function<void()>& launch);

 private:
  struct Buffer {
    explicit Buffer(std::size_t reasons);
    std::vector<CUpti_PCSamplingStallReason> counts;
    std::vector<CUpti_PCSamplingPCData> instructions;
    CUpti_PCSamplingData data;
  };

  void configure(std::vector<CUpti_PCSamplingConfigurationInfo> attributes);
  void choose_period(Time time);

  CUcontext context_;
  double sm_cycles_per_ns_;  // Of all SMs together.
  std::map<std::uint32_t, Stall> stalls_;
  std::optional<Buffer> buffer_;
  std::optional<Buffer> leftovers_;  // CUPTI wants one of its own.
  // They go with the first period, since each change of the settings is slow.
  std::vector<CUpti_PCSamplingConfigurationInfo> unapplied_;
  int period_ = 0;  // As a power of two, in cycles.
};

}  // namespace bwprobe::probe
