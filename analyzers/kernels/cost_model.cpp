#include "analyzers/kernels/cost_model.h"

#include <utility>

#include "analyzers/kernels/kernel_profile.h"

namespace bwprobe {
namespace {

// Each counter is the share of the launch for which one unit was busy.
constexpr auto kCounters = std::to_array<std::pair<Metric, Resource>>({
    {Metric::kL2Percent, Resource::kL2},
    {Metric::kL2RequestPercent, Resource::kL2},
    {Metric::kL1Percent, Resource::kL1},
    {Metric::kTextureFilterPercent, Resource::kTexture},
    {Metric::kTextureOutputPercent, Resource::kTexture},
    {Metric::kConstantPercent, Resource::kConstant},
    {Metric::kAtomicPercent, Resource::kAtomics},
    {Metric::kIssuePercent, Resource::kIssue},
    {Metric::kAluPercent, Resource::kInteger},
    {Metric::kFmaPercent, Resource::kFloat},
    {Metric::kFp64Percent, Resource::kDouble},
    {Metric::kSpecialFunctionPercent, Resource::kSpecialFunction},
    {Metric::kTensorPercent, Resource::kTensor},
});

// Also what saturates a resource whose rate was measured: counters give shares of a peak that no
// kernel reaches.
constexpr double kNearlyAsBusy = 0.75;
constexpr double kLopsided = 1.5;

std::optional<double> float_time(const KernelProfile& kernel) {
  // The Programming Guide's table of throughputs, for the chips that have this counter.
  constexpr double kFloatLanesPerSm = 64;
  const std::optional<double> floats = kernel.metric(Metric::kFloatInstructions);
  const double all = kernel.metric(Metric::kThreadInstructions).value_or(0);
  if (!floats || all <= 0) return std::nullopt;
  const double lanes =
      *floats / all * kWarpSize * kernel.metric(Metric::kWarpInstructions).value_or(0);
  return lanes / (kFloatLanesPerSm * kernel.device->sm_count * kernel.ceilings.cycles_per_ns());
}

double dram_time(const KernelProfile& kernel) {
  const KernelTraffic& traffic = *kernel.traffic;
  const ReadWrite counted{kernel.metric(Metric::kDramReadBytes).value_or(0),
                          kernel.metric(Metric::kDramWriteBytes).value_or(0)};
  // Replaying a kernel leaves L2 in an unknown state, so DRAM's bytes tell only when they are many.
  if (counted.total() > 2.0 * kernel.device->l2_bytes)
    return counted.total() / kernel.ceilings.dram(counted.write_share());
  return (std::max(traffic.sector_bytes, traffic.useful.total()) - traffic.on_host.total()) /
         kernel.ceiling;
}

double pcie_time(const KernelProfile& kernel) {
  const ReadWrite& bytes = kernel.traffic->on_host;
  const double counted = kernel.group->addresses != nullptr
                             ? 0
                             : kSectorBytes * kernel.metric(Metric::kHostSectors).value_or(0) / 2;
  // The link carries both directions at once.
  return std::max(std::max(bytes.read, counted) / kernel.ceilings.pinned_transfer(true),
                  bytes.written / kernel.ceilings.pinned_transfer(false));
}

}  // namespace

Names names_of(Resource resource) {
  constexpr auto kNames = std::to_array<Names>({{"dram", "DRAM"},
                                                {"pcie", "PCIe"},
                                                {"l2", "L2"},
                                                {"l1", "L1 and shared memory"},
                                                {"texture", "the texture unit"},
                                                {"constant", "the constant cache"},
                                                {"atomics", "atomics"},
                                                {"issue", "instruction issue"},
                                                {"integer", "integer arithmetic"},
                                                {"fp32", "FP32 arithmetic"},
                                                {"fp64", "FP64 arithmetic"},
                                                {"special-function", "special functions"},
                                                {"tensor", "tensor cores"},
                                                {"block-starts", "starting blocks"},
                                                {"slowest-sm", "its slowest SM"},
                                                {"latency", "latency"}});
  return kNames.at(static_cast<std::size_t>(resource));
}

CostModel::CostModel(const KernelProfile& kernel) {
  // The percentages are of the launch that the counters saw, whose time may differ from this run's.
  const double counted_time = kernel.metric(Metric::kDurationNs).value_or(kernel.time);
  for (const auto& [metric, resource] : kCounters)
    raise(resource, kernel.share(metric).value_or(0) * counted_time);
  // Floats go to both halves of the FMA pipeline, and integers only to one.
  if (const double half = kernel.share(Metric::kMultiplyPercent).value_or(0) * counted_time;
      half > kLopsided * (*this)[Resource::kFloat]) {
    raise(Resource::kInteger, half);
  }
  // On older chips the whole pipeline takes both.
  if (const auto floats = float_time(kernel);
      floats && (*this)[Resource::kFloat] > kLopsided * *floats) {
    raise(Resource::kInteger,
          std::exchange(times_[static_cast<std::size_t>(Resource::kFloat)], *floats));
  }
  raise(Resource::kDram, dram_time(kernel));
  raise(Resource::kPcie, pcie_time(kernel));
  raise(Resource::kBlockStarts,
        static_cast<double>(kernel.shape().grid.count()) * kernel.rates.block_start_ns);
  const Resource most = busiest();
  for (double& time : times_) time = std::min(time, kernel.time);

  if ((*this)[most] >= (kWithMeasuredRate.has(most) ? kNearlyAsBusy : kSaturated) * kernel.time) {
    // Every pipeline's instructions are issued too, so the pipeline says more.
    const Resource pipeline = busiest(kPipelines);
    const bool fills_issue =
        most == Resource::kIssue && (*this)[pipeline] >= kNearlyAsBusy * (*this)[most];
    limit_ = fills_issue ? pipeline : most;
  } else if (kernel.share(Metric::kSmActivePercent).value_or(1) < kSaturated) {
    limit_ = Resource::kSlowestSm;
  }
}

void CostModel::raise(Resource resource, double time) {
  double& own = times_[static_cast<std::size_t>(resource)];
  own = std::max(own, time);
}

Resource CostModel::busiest(Resources among) const {
  std::optional<Resource> most;
  for (std::size_t i = 0; i < times_.size(); ++i) {
    const auto resource = static_cast<Resource>(i);
    if (among.has(resource) && (!most || times_[i] > (*this)[*most])) most = resource;
  }
  return most.value();
}

double CostModel::most_of(Resources resources) const {
  double most = 0;
  for (std::size_t i = 0; i < times_.size(); ++i) {
    if (resources.has(static_cast<Resource>(i))) most = std::max(most, times_[i]);
  }
  return most;
}

}  // namespace bwprobe
