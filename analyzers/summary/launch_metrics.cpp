#include "analyzers/summary/launch_metrics.h"

#include "analyzers/kernels/in_flight.h"

namespace bwprobe {
namespace {

constexpr auto kCounterNames = std::to_array<std::pair<Metric, std::string_view>>({
    {Metric::kDurationNs, "duration_ns"},
    {Metric::kDramReadBytes, "dram_read_bytes"},
    {Metric::kDramWriteBytes, "dram_written_bytes"},
    {Metric::kOccupancyPercent, "occupancy_percent"},
    {Metric::kLoadEfficiencyPercent, "load_efficiency_percent"},
    {Metric::kStoreEfficiencyPercent, "store_efficiency_percent"},
    {Metric::kLoadSectors, "load_sectors"},
    {Metric::kStoreSectors, "store_sectors"},
    {Metric::kLoadBytes, "load_bytes"},
    {Metric::kStoreBytes, "store_bytes"},
    {Metric::kL2ReadSectors, "l2_read_sectors"},
    {Metric::kL2WriteSectors, "l2_written_sectors"},
    {Metric::kWarpInstructions, "warp_instructions"},
    {Metric::kThreadInstructions, "thread_instructions"},
    {Metric::kIssuePercent, "issue_percent"},
    {Metric::kFmaPercent, "fma_percent"},
    {Metric::kAluPercent, "alu_percent"},
    {Metric::kFp64Percent, "fp64_percent"},
    {Metric::kSpecialFunctionPercent, "special_function_percent"},
    {Metric::kTensorPercent, "tensor_percent"},
    {Metric::kL1Percent, "l1_percent"},
    {Metric::kSharedWavefronts, "shared_wavefronts"},
    {Metric::kSharedConflicts, "shared_bank_conflicts"},
    {Metric::kAtomicPercent, "atomic_percent"},
    {Metric::kLocalLoads, "local_load_instructions"},
    {Metric::kLocalStores, "local_store_instructions"},
    {Metric::kSmActivePercent, "sm_active_percent"},
    {Metric::kSpecialFunctionInstructions, "special_function_instructions"},
    {Metric::kConstantPercent, "constant_percent"},
    {Metric::kTextureFilterPercent, "texture_filter_percent"},
    {Metric::kTextureOutputPercent, "texture_output_percent"},
    {Metric::kL2Percent, "l2_percent"},
    {Metric::kL2RequestPercent, "l2_request_percent"},
    {Metric::kHostSectors, "host_sectors"},
    {Metric::kMultiplyPercent, "multiply_percent"},
    {Metric::kFloatInstructions, "float_instructions"},
    {Metric::kMemoryStallPercent, "memory_stall_percent"},
    {Metric::kBarrierStallPercent, "barrier_stall_percent"},
});

constexpr auto kStallNames = std::to_array<std::string_view>(
    {"other", "selected", "not_selected", "wait", "math_pipe_throttle", "long_scoreboard",
     "short_scoreboard", "lg_throttle", "mio_throttle", "tex_throttle", "drain", "barrier",
     "membar", "sleeping", "branch_resolving", "no_instruction", "imc_miss", "dispatch_stall",
     "warpgroup"});
static_assert(kStallNames.size() == static_cast<std::size_t>(kLastStall) + 1);

std::vector<NamedFigure> shares_of_stalls(const StallSample& sample) {
  std::map<Stall, double> samples;
  double all = 0;
  for (const StallCount& count : sample.counts) {
    samples[count.stall] += static_cast<double>(count.samples);
    all += static_cast<double>(count.samples);
  }
  std::vector<NamedFigure> shares;
  for (const auto& [stall, count] : samples) {
    if (count > 0) shares.push_back({kStallNames.at(static_cast<std::size_t>(stall)), count / all});
  }
  std::ranges::stable_sort(shares, std::greater(), &NamedFigure::value);
  return shares;
}

}  // namespace

LaunchMetrics metrics_of(const KernelProfile& kernel) {
  constexpr std::array kLimiters = {"threads", "registers", "shared-memory", "block-size"};
  const KernelGroup& group = *kernel.group;
  LaunchMetrics metrics{
      .occupancy_limiter = kLimiters.at(static_cast<std::size_t>(kernel.occupancy.limiter)),
      .blocks_per_sm = kernel.occupancy.blocks_per_sm,
      .waves = kernel.occupancy.waves};
  for (const auto& [metric, name] : kCounterNames) {
    if (const std::optional<double> value = kernel.metric(metric))
      metrics.counters.push_back({name, *value});
  }
  if (group.stalls != nullptr) metrics.stalls = shares_of_stalls(*group.stalls);
  if (group.addresses != nullptr) metrics.local_bytes = group.addresses->local_bytes;
  if (!kernel.traffic) return metrics;

  metrics.floor = kernel.floor();
  for (std::uint8_t i = 0; i < static_cast<std::uint8_t>(Resource::kSlowestSm); ++i) {
    if (const auto unit = static_cast<Resource>(i); kernel.costs[unit] > 0)
      metrics.unit_loads.push_back({names_of(unit).id, kernel.costs[unit] / kernel.time});
  }
  if (const std::optional<InFlight>& flight = kernel.in_flight) {
    metrics.bytes_in_flight = flight->bytes;
    metrics.bytes_needed_in_flight = flight->needed_bytes;
  }
  for (const ArrayTraffic& array : kernel.arrays) {
    metrics.buffers.push_back({array.accesses[0]->instruction->location, array.is_read, array.size,
                               array.requested, array.moved});
  }
  return metrics;
}

}  // namespace bwprobe
