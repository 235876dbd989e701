#pragma once

#include <cupti_range_profiler.h>

#include <functional>
#include <optional>

#include "probe/counters/metric_set.h"

namespace bwprobe::probe {

std::string chip_of(CUdevice device);

// Measures single launches.
class RangeProfiler {
 public:
  // Does what needs no context, for the first GPU, and takes a quarter of a second.
  void warm_up();
  // Does what the first count() in this context would take long over.
  void prepare(CUpti_ProfilerReplayMode mode);
  // The metrics take several passes. With kernel replay CUPTI makes them from one launch, and
  // restores the memory in between. With user replay both functions are called for each.
  std::vector<MetricValue> count(CUpti_ProfilerReplayMode mode,
                                 const std::function<void()>& before_pass,
                                 const std::function<void()>& launch);
  // Until the next count().
  void disable() { profiler_.reset(); }

 private:
  void configure(CUpti_ProfilerReplayMode mode);
  void make_passes(CUpti_ProfilerReplayMode mode, const std::function<void()>& before_pass,
                   const std::function<void()>& launch);
  // Gives whether that was the last pass.
  bool make_pass(const std::function<void()>& launch);

  std::string chip_;
  std::optional<MetricSet> metrics_;
  CUpti_ProfilerReplayMode mode_ = CUPTI_KernelReplay;
  std::vector<std::uint8_t> counter_data_;
  std::unique_ptr<CUpti_RangeProfiler_Object, void (*)(CUpti_RangeProfiler_Object*)> profiler_{
      nullptr, nullptr};
};

}  // namespace bwprobe::probe
