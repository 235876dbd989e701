#include "probe/counters/instruction_counter.h"

#include <cupti_sass_metrics.h>

#include <array>
#include <set>
#include <span>

#include "probe/counters/range_profiler.h"
#include "probe/cuda/check.h"

namespace bwprobe::probe {
namespace {

constexpr std::size_t kMetrics = 2;

std::uint64_t id_of(const std::string& chip, const char* metric) {
  const auto query =
      BWPROBE_CUPTI_WITH(cuptiSassMetricsGetProperties, CUpti_SassMetrics_GetProperties_Params,
                         .pChipName = chip.c_str(), .pMetricName = metric);
  return query.metric.metricId;
}

}  // namespace

InstructionCounter::InstructionCounter(CUcontext context) : context_(context) {
  std::uint32_t device = 0;
  BWPROBE_CUPTI(cuptiGetDeviceId, context, &device);
  const std::string chip = chip_of(static_cast<CUdevice>(device));
  warps_metric_ = id_of(chip, "smsp__sass_inst_executed");
  lanes_metric_ = id_of(chip, "smsp__sass_thread_inst_executed");
  std::array<CUpti_SassMetrics_Config, kMetrics> metrics = {
      {{warps_metric_, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU},
       {lanes_metric_, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU}}};
  CUpti_SassMetricsSetConfig_Params configure{
      .structSize = CUpti_SassMetricsSetConfig_Params_STRUCT_SIZE,
      .numOfMetricConfig = metrics.size(),
      .pConfigs = metrics.data(),
      .deviceIndex = device};
  // Setting it again after unsetting it fails for want of memory (CUDA 13.0), so it stays set.
  static auto* const configured = new std::set<std::uint32_t>;
  if (!configured->contains(device)) BWPROBE_CUPTI(cuptiSassMetricsSetConfig, &configure);
  configured->insert(device);
  BWPROBE_CUPTI_WITH(cuptiSassMetricsEnable, CUpti_SassMetricsEnable_Params, .ctx = context,
                     .enableLazyPatching = 1);
}

InstructionCounter::~InstructionCounter() {
  CUpti_SassMetricsDisable_Params disable{.structSize = CUpti_SassMetricsDisable_Params_STRUCT_SIZE,
                                          .ctx = context_};
  cuptiSassMetricsDisable(&disable);
}

InstructionCounts InstructionCounter::read(const std::string& kernel) const {
  InstructionCounts counts;
  if (cuCtxSynchronize() != CUDA_SUCCESS) return counts;
  const auto size = BWPROBE_CUPTI_WITH(cuptiSassMetricsGetDataProperties,
                                       CUpti_SassMetricsGetDataProperties_Params, .ctx = context_);
  if (size.numOfPatchedInstructionRecords == 0) return counts;

  // The header leaves open whether the instances are those of one metric or of all.
  const std::size_t room = size.numOfInstances * kMetrics;
  std::vector<CUpti_SassMetrics_Data> records(size.numOfPatchedInstructionRecords);
  std::vector<CUpti_SassMetrics_InstanceValue> values(records.size() * room);
  for (std::size_t i = 0; i < records.size(); ++i)
    records[i] = {.structSize = sizeof records[i], .pInstanceValues = &values[i * room]};
  BWPROBE_CUPTI_WITH(cuptiSassMetricsFlushData, CUpti_SassMetricsFlushData_Params, .ctx = context_,
                     .numOfPatchedInstructionRecords = records.size(),
                     .numOfInstances = size.numOfInstances, .pMetricsData = records.data());
  for (const CUpti_SassMetrics_Data& record : records) {
    if (record.functionName == nullptr || record.functionName != kernel) continue;
    for (const auto& [metric, value] : std::span(record.pInstanceValues, room)) {
      if (metric == warps_metric_) counts[record.pcOffset].warps += value;
      if (metric == lanes_metric_) counts[record.pcOffset].lanes += value;
    }
  }
  return counts;
}

}  // namespace bwprobe::probe
