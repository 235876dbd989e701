// Each counted launch is a range of its own. Ranges that we open ourselves can share passes, but
// their shares of elapsed cycles come out wrong; automatic ranges that stay on cost 1 ms a pass for
// every launch.

#include "probe/counters/range_profiler.h"

#include <utility>

#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include "probe/cuda/check.h"

namespace bwprobe::probe {
namespace {

std::vector<std::uint8_t> availability_in(CUcontext context) {
  CUpti_Profiler_GetCounterAvailability_Params query{
      .structSize = BWPROBE_SIZE_THROUGH(query, pCounterAvailabilityImage), .ctx = context};
  BWPROBE_CUPTI(cuptiProfilerGetCounterAvailability, &query);
  std::vector<std::uint8_t> availability(query.counterAvailabilityImageSize);
  query.pCounterAvailabilityImage = availability.data();
  BWPROBE_CUPTI(cuptiProfilerGetCounterAvailability, &query);
  return availability;
}

// CUPTI 12 counts nothing outside a pushed range, even where each kernel is a range of its own.
bool needs_pushed_range() { return cupti_version() < 130000; }

void disable_profiler(CUpti_RangeProfiler_Object* profiler) {
  CUpti_RangeProfiler_Disable_Params parameters{
      .structSize = CUpti_RangeProfiler_Disable_Params_STRUCT_SIZE,
      .pRangeProfilerObject = profiler};
  cuptiRangeProfilerDisable(&parameters);
}

void initialize() { BWPROBE_CUPTI_WITH(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params); }

}  // namespace

std::string chip_of(CUdevice device) {
  const auto chip = BWPROBE_CUPTI_WITH(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params,
                                       .deviceIndex = static_cast<std::size_t>(device));
  return chip.pChipName;
}

void RangeProfiler::warm_up() {
  initialize();
  chip_ = chip_of(0);
  if (MetricSet::knows_chip(chip_.c_str()))
    metrics_.emplace(chip_.c_str(), std::span<const std::uint8_t>());
}

void RangeProfiler::configure(CUpti_ProfilerReplayMode mode) {
  CUcontext context = nullptr;
  CUdevice device = 0;
  cuCtxGetCurrent(&context);
  cuCtxGetDevice(&device);
  if (!profiler_ || mode != mode_) {
    profiler_.reset();
    if (chip_.empty()) initialize();
    if (std::exchange(chip_, chip_of(device)) != chip_of(device) || !metrics_) {
      // Asking the GPU takes up to half a second, and only a chip that is newer than CUPTI needs
      // it.
      metrics_.emplace(chip_.c_str(), MetricSet::knows_chip(chip_.c_str())
                                          ? std::vector<std::uint8_t>()
                                          : availability_in(context));
    }
    const auto enable = BWPROBE_CUPTI_WITH(cuptiRangeProfilerEnable,
                                           CUpti_RangeProfiler_Enable_Params, .ctx = context);
    profiler_ = {enable.pRangeProfilerObject, disable_profiler};
    mode_ = mode;
  }
  MetricSet& metrics = *metrics_;
  const auto size = BWPROBE_CUPTI_WITH(
      cuptiRangeProfilerGetCounterDataSize, CUpti_RangeProfiler_GetCounterDataSize_Params,
      .pRangeProfilerObject = profiler_.get(), .pMetricNames = metrics.names().data(),
      .numMetrics = metrics.names().size(), .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
  counter_data_.resize(size.counterDataSize);
  BWPROBE_CUPTI_WITH(cuptiRangeProfilerCounterDataImageInitialize,
                     CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
                     .pRangeProfilerObject = profiler_.get(),
                     .counterDataSize = counter_data_.size(), .pCounterData = counter_data_.data());

  BWPROBE_CUPTI_WITH(
      cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params,
      .pRangeProfilerObject = profiler_.get(), .configSize = metrics.configuration().size(),
      .pConfig = metrics.configuration().data(), .counterDataImageSize = counter_data_.size(),
      .pCounterDataImage = counter_data_.data(), .range = CUPTI_AutoRange, .replayMode = mode,
      .maxRangesPerPass = 1, .numNestingLevels = 1, .minNestingLevel = 1, .passIndex = 0,
      .targetNestingLevel = 1);
}

bool RangeProfiler::make_pass(const std::function<void()>& launch) {
  BWPROBE_CUPTI_WITH(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params,
                     .pRangeProfilerObject = profiler_.get());
  if (needs_pushed_range())
    BWPROBE_CUPTI_WITH(cuptiRangeProfilerPushRange, CUpti_RangeProfiler_PushRange_Params,
                       .pRangeProfilerObject = profiler_.get(), .pRangeName = "launch");
  launch();
  if (needs_pushed_range())
    BWPROBE_CUPTI_WITH(cuptiRangeProfilerPopRange, CUpti_RangeProfiler_PopRange_Params,
                       .pRangeProfilerObject = profiler_.get());
  const auto end = BWPROBE_CUPTI_WITH(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params,
                                      .pRangeProfilerObject = profiler_.get());
  if (mode_ == CUPTI_UserReplay && end.isAllPassSubmitted == 0) return false;
  BWPROBE_CUPTI_WITH(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params,
                     .pRangeProfilerObject = profiler_.get());
  return true;
}

void RangeProfiler::make_passes(CUpti_ProfilerReplayMode mode,
                                const std::function<void()>& before_pass,
                                const std::function<void()>& launch) {
  constexpr int kMostPasses = 16;
  configure(mode);
  for (int pass = 0; pass < kMostPasses; ++pass) {
    before_pass();
    if (make_pass(launch)) return;
  }
  disable();
  throw Failure("CUPTI's passes over a kernel did not end", "try a newer CUDA Toolkit");
}

void RangeProfiler::prepare(CUpti_ProfilerReplayMode mode) {
  const auto nothing = [] {};
  make_passes(mode, nothing, nothing);
}

std::vector<MetricValue> RangeProfiler::count(CUpti_ProfilerReplayMode mode,
                                              const std::function<void()>& before_pass,
                                              const std::function<void()>& launch) {
  make_passes(mode, before_pass, launch);
  return metrics_->evaluate(counter_data_);
}

}  // namespace bwprobe::probe
