// Metrics are looked up for each chip, since their names differ, as for DRAM on GB202.

#include "probe/counters/metric_set.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "probe/cuda/check.h"

namespace bwprobe::probe {
namespace {

struct Candidate {
  Metric metric;
  const char* name;
};

// The first name that a chip knows is used. Chips that share the host's memory have no DRAM
// counters.
constexpr std::array kCandidates = std::to_array<Candidate>({
    {Metric::kDurationNs, "gpu__time_duration.sum"},
    {Metric::kDramReadBytes, "dram__bytes_read.sum"},
    {Metric::kDramReadBytes, "dram__bytes_op_read.sum"},
    {Metric::kDramWriteBytes, "dram__bytes_write.sum"},
    {Metric::kDramWriteBytes, "dram__bytes_op_write.sum"},
    {Metric::kOccupancyPercent, "sm__warps_active.avg.pct_of_peak_sustained_active"},
    {Metric::kLoadEfficiencyPercent,
     "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct"},
    {Metric::kStoreEfficiencyPercent,
     "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct"},
    {Metric::kLoadSectors, "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"},
    {Metric::kStoreSectors, "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"},
    {Metric::kLoadBytes, "smsp__sass_data_bytes_mem_global_op_ld.sum"},
    {Metric::kStoreBytes, "smsp__sass_data_bytes_mem_global_op_st.sum"},
    {Metric::kLocalLoads, "smsp__inst_executed_op_local_ld.sum"},
    {Metric::kLocalStores, "smsp__inst_executed_op_local_st.sum"},
    {Metric::kL2ReadSectors, "lts__t_sectors_srcunit_tex_op_read.sum"},
    {Metric::kL2WriteSectors, "lts__t_sectors_srcunit_tex_op_write.sum"},
    {Metric::kWarpInstructions, "smsp__inst_executed.sum"},
    {Metric::kThreadInstructions, "smsp__thread_inst_executed.sum"},
    {Metric::kIssuePercent, "smsp__inst_executed.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kFmaPercent, "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kAluPercent, "sm__pipe_alu_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kFp64Percent, "sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kSpecialFunctionPercent,
     "sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kTensorPercent, "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kL1Percent, "l1tex__data_pipe_lsu_wavefronts.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kSharedWavefronts, "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"},
    {Metric::kSharedConflicts, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"},
    {Metric::kAtomicPercent, "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed"},
    {Metric::kSmActivePercent, "sm__cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kSpecialFunctionInstructions, "smsp__inst_executed_pipe_xu.sum"},
    {Metric::kConstantPercent, "idc__request_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kTextureFilterPercent, "l1tex__f_wavefronts.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kTextureOutputPercent,
     "l1tex__tex_writeback_active.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kL2Percent, "lts__t_sectors.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kL2RequestPercent,
     "l1tex__m_l1tex2xbar_req_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kHostSectors, "lts__t_sectors_srcunit_tex_aperture_sysmem.sum"},
    {Metric::kHostSectors, "syslts__t_sectors_srcunit_tex_aperture_sysmem.sum"},
    {Metric::kMultiplyPercent, "sm__pipe_fmaheavy_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {Metric::kFloatInstructions, "smsp__sass_thread_inst_executed_op_fp32_pred_on.sum"},
    {Metric::kMemoryStallPercent, "smsp__warp_issue_stalled_long_scoreboard_per_warp_active.pct"},
    {Metric::kBarrierStallPercent, "smsp__warp_issue_stalled_barrier_per_warp_active.pct"},
});

void release(CUpti_Profiler_Host_Object* host) {
  CUpti_Profiler_Host_Deinitialize_Params parameters{
      .structSize = CUpti_Profiler_Host_Deinitialize_Params_STRUCT_SIZE, .pHostObject = host};
  cuptiProfilerHostDeinitialize(&parameters);
}

}  // namespace

MetricSet::MetricSet(const char* chip, std::span<const std::uint8_t> availability)
    : host_(nullptr, release) {
  CUpti_Profiler_Host_Initialize_Params start{
      .structSize = BWPROBE_SIZE_THROUGH(start, pHostObject),
      .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
      .pChipName = chip,
      .pCounterAvailabilityImage = availability.empty() ? nullptr : availability.data()};
  if (cuptiProfilerHostInitialize(&start) != CUPTI_SUCCESS) {
    throw Failure(std::string("CUPTI has no counters for the chip ") + chip,
                  remedy_for(CUPTI_ERROR_NOT_SUPPORTED));
  }
  host_.reset(start.pHostObject);

  for (const auto& [metric, name] : kCandidates) {
    const Metric better = metric == Metric::kFloatInstructions ? Metric::kMultiplyPercent : metric;
    if (std::ranges::count(metrics_, better) == 0 && chip_has(name)) {
      metrics_.push_back(metric);
      names_.push_back(name);
    }
  }
  // All in one call: metrics that are added apart never share a pass.
  BWPROBE_CUPTI_WITH(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params,
                     .pHostObject = host_.get(), .ppMetricNames = names_.data(),
                     .numMetrics = names_.size());

  const auto size =
      BWPROBE_CUPTI_WITH(cuptiProfilerHostGetConfigImageSize,
                         CUpti_Profiler_Host_GetConfigImageSize_Params, .pHostObject = host_.get());
  configuration_.resize(size.configImageSize);
  BWPROBE_CUPTI_WITH(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params,
                     .pHostObject = host_.get(), .configImageSize = configuration_.size(),
                     .pConfigImage = configuration_.data());
}

bool MetricSet::knows_chip(const char* chip) {
  const auto chips = BWPROBE_CUPTI_WITH(cuptiProfilerHostGetSupportedChips,
                                        CUpti_Profiler_Host_GetSupportedChips_Params);
  return std::ranges::any_of(std::span(chips.ppChipNames, chips.numChips),
                             [&](const char* known) { return strcasecmp(known, chip) == 0; });
}

bool MetricSet::chip_has(const char* name) {
  // The whole name: CUPTI 12 knows no metric without its suffix.
  CUpti_Profiler_Host_GetMetricProperties_Params properties{
      .structSize = BWPROBE_SIZE_THROUGH(properties, metricType),
      .pHostObject = host_.get(),
      .pMetricName = name};
  return cuptiProfilerHostGetMetricProperties(&properties) == CUPTI_SUCCESS;
}

std::size_t MetricSet::passes() {
  const auto count = BWPROBE_CUPTI_WITH(
      cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params,
      .configImageSize = configuration_.size(), .pConfigImage = configuration_.data());
  return count.numOfPasses;
}

std::vector<MetricValue> MetricSet::evaluate(std::span<const std::uint8_t> counter_data) {
  std::vector<double> numbers(names_.size(), NAN);
  BWPROBE_CUPTI_WITH(
      cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params,
      .pHostObject = host_.get(), .pCounterDataImage = counter_data.data(),
      .counterDataImageSize = counter_data.size(), .rangeIndex = 0, .ppMetricNames = names_.data(),
      .numMetrics = names_.size(), .pMetricValues = numbers.data());
  std::vector<MetricValue> values;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    // A counter that this GPU withholds evaluates to NaN.
    if (std::isfinite(numbers[i]) && numbers[i] >= 0) values.push_back({metrics_[i], numbers[i]});
  }
  // Without these the rest gives no verdict, and nothing would say why.
  if (std::ranges::count(metrics_, Metric::kLoadBytes) > 0 &&
      std::ranges::count(values, Metric::kLoadBytes, &MetricValue::metric) == 0) {
    throw Failure("CUPTI gave no counts for a kernel", "try a newer CUDA Toolkit");
  }
  return values;
}

}  // namespace bwprobe::probe
