#include "analyzers/kernel_rows.h"

#include <fmt/ranges.h>

#include "analyzers/names.h"
#include "analyzers/units.h"

namespace bwprobe {
namespace {

std::string evidence_for(const KernelProfile& kernel, const KernelRow& row) {
  std::vector<std::string> facts;
  const auto add = [&](const char* what, std::optional<double> share) {
    if (share) facts.push_back(fmt::format("{} {}", what, format_percent(*share)));
  };
  add("load efficiency", row.load_efficiency);
  add("store efficiency", row.store_efficiency);
  add("occupancy", row.occupancy.value_or(row.theoretical_occupancy));
  if (kernel.arithmetic_floor > 0)
    add("busiest arithmetic pipeline", kernel.arithmetic_floor / kernel.time);
  add("L1", kernel.share(Metric::kL1Percent));
  return fmt::format(
      "It reaches {} of its ceiling and no rule knows why ({}). {}",
      format_percent(row.share_of_ceiling().value_or(0)), fmt::join(facts, ", "),
      kernel.arithmetic_floor > 0
          ? "Dependent loads, barriers and long chains of arithmetic look like this."
          : "Without counters, a kernel that is bound by arithmetic looks like this.");
}

std::pair<Verdict, std::string> verdict_on(const KernelProfile& kernel, const Finding* cause) {
  const bool explains = cause != nullptr && (cause->severity != Severity::kNote || !cause->gain ||
                                             cause->gain->factor() >= kWorthwhile);
  if (explains) return {Verdict::kSlow, cause->id};
  if (!kernel.traffic) return {Verdict::kNotSampled, "not sampled"};
  if (!kernel.has_own_time)
    return {Verdict::kNotSampled,
            kernel.group->always_faults ? "always waited for pages" : "never ran alone"};
  if (kernel.time < kTooShortNs) return {Verdict::kTooShort, "too short to judge"};
  if (kernel.is_at_ceiling()) {
    return {Verdict::kAtCeiling,
            kernel.runs_from_cache() ? "at its ceiling, in L2" : "at its ceiling"};
  }
  if (kernel.arithmetic_floor >= kSaturated * kernel.time)
    return {Verdict::kArithmeticBound, "bound by arithmetic"};
  const double through_l2 = kSectorBytes * (kernel.metric(Metric::kL2ReadSectors).value_or(0) +
                                            kernel.metric(Metric::kL2WriteSectors).value_or(0));
  if (kernel.share(Metric::kL1Percent).value_or(0) >= kSaturated ||
      through_l2 / kernel.time >= kernel.ceilings.dram(0.5)) {
    return {Verdict::kCacheBound, "bound by the caches"};
  }
  if (kernel.time <= kNear * kernel.memory_floor)
    return {Verdict::kNearCeiling, "near its ceiling"};
  if (cause != nullptr) return {Verdict::kSlow, cause->id};
  if (!kernel.library.empty()) return {Verdict::kSlowUnexplained, "slow, inside " + kernel.library};
  return {Verdict::kSlowUnexplained, "slow, cause unknown"};
}

std::optional<double> sectors_per_request(const KernelProfile& kernel) {
  double sectors = 0;
  double requests = 0;
  for (const AccessPattern& pattern : kernel.patterns) {
    sectors += pattern.cost.sectors;
    requests += pattern.requests;
  }
  return requests > 0 ? std::optional(sectors / requests) : std::nullopt;
}

KernelCounts counts_of(const KernelProfile& kernel) {
  KernelCounts counts;
  for (const InstructionStats& stats : kernel.instructions) {
    counts.requested_bytes += stats.global.bytes;
    counts.global_sectors += stats.global.sectors;
    counts.shared_wavefronts += stats.shared.wavefronts;
    counts.active_lanes += stats.lanes;
    if (stats.is(Space::kGlobal)) counts.global_requests += stats.requests;
    if (stats.is(Space::kLocal)) counts.local_requests += stats.requests;
  }
  return counts;
}

}  // namespace

KernelRow kernel_row(const Scope& scope, const KernelProfile& kernel, const Finding* cause) {
  KernelRow row{.name = kernel.name,
                .full_name = demangle(kernel.shape().name),
                .range = kernel.timeline->ranges[kernel.group->range].path,
                .grid = kernel.shape().grid,
                .block = kernel.shape().block,
                .registers = kernel.shape().registers,
                .shared_bytes = kernel.shape().shared_bytes,
                .location = kernel.location(),
                .library = kernel.library,
                .in_graph = kernel.shape().in_graph,
                .first_launch = kernel.group->first_call->start,
                .launches = kernel.group->launches,
                .total_time = static_cast<double>(kernel.group->total),
                .share_of_kernel_time = scope.share_of(kernel),
                .time = static_cast<double>(kernel.group->time),
                .spread = kernel.group->spread,
                .load_efficiency = kernel.efficiency(Operation::kLoad),
                .store_efficiency = kernel.efficiency(Operation::kStore),
                .sectors_per_request = sectors_per_request(kernel),
                .occupancy = kernel.share(Metric::kOccupancyPercent),
                .theoretical_occupancy = kernel.occupancy.theoretical,
                .warp_instructions = kernel.metric(Metric::kWarpInstructions)};
  if (kernel.group->addresses != nullptr) row.counts = counts_of(kernel);
  if (!kernel.patterns.empty()) row.picture = picture_of(kernel.patterns[0].worst);
  if (kernel.traffic) {
    row.useful_bytes = kernel.traffic->useful.total();
    row.bandwidth = *row.useful_bytes / row.time;
    row.ceiling = kernel.ceiling;
    row.is_derived = !kernel.traffic->is_counted;
  }
  const auto read = kernel.metric(Metric::kDramReadBytes);
  const auto written = kernel.metric(Metric::kDramWriteBytes);
  if (const double time = kernel.metric(Metric::kDurationNs).value_or(0);
      read && written && time > 0) {
    row.dram_bytes = *read + *written;
    row.dram_bandwidth = *row.dram_bytes / time;
  }
  std::tie(row.verdict, row.verdict_text) = verdict_on(kernel, cause);
  if (row.verdict == Verdict::kSlowUnexplained && kernel.library.empty() &&
      row.share_of_kernel_time >= kShareThatMatters)
    row.evidence = evidence_for(kernel, row);
  return row;
}

std::vector<KernelRow> combined(std::vector<KernelRow> rows) {
  std::vector<KernelRow> distinct;
  std::map<std::tuple<std::string, Dim3, Dim3, bool, std::string, std::string>, std::size_t>
      index_of;
  double kernel_time = 0;
  for (KernelRow& row : rows) {
    kernel_time += row.total_time;
    const auto [entry, is_new] = index_of.try_emplace(
        {row.full_name, row.grid, row.block, row.in_graph, row.range, row.verdict_text},
        distinct.size());
    if (is_new) {
      distinct.push_back(std::move(row));
    } else {
      KernelRow& kept = distinct[entry->second];
      if (row.occupancy && !kept.occupancy) std::swap(kept, row);
      kept.first_launch = std::min(kept.first_launch, row.first_launch);
      kept.launches += row.launches;
      kept.total_time += row.total_time;
    }
  }
  for (KernelRow& row : distinct)
    row.share_of_kernel_time = row.total_time / std::max(kernel_time, 1.0);
  std::ranges::stable_sort(distinct, std::greater(), &KernelRow::total_time);
  return distinct;
}

}  // namespace bwprobe
