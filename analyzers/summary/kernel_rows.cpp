#include "analyzers/summary/kernel_rows.h"

#include <fmt/ranges.h>

#include "analyzers/text/names.h"
#include "analyzers/text/units.h"

namespace bwprobe {
namespace {

// Busy with these, a kernel is doing the work that it is there for.
constexpr Resources kOwnWork = {Resource::kFloat,  Resource::kDouble,  Resource::kSpecialFunction,
                                Resource::kTensor, Resource::kTexture, Resource::kPcie};
// Below this share of its ceiling, a kernel that is busy with anything else is worth a look.
constexpr double kFarFromCeiling = 0.5;

std::string why_latency(const KernelProfile& kernel) {
  if (kernel.group->counters == nullptr)
    return "Without counters, its limit is unknown: a kernel that is bound by arithmetic looks "
           "like this.";
  const Resource busiest = kernel.costs.busiest();
  std::string text =
      fmt::format("No unit is saturated (the busiest, {}, is at {})", names_of(busiest).words,
                  format_percent(kernel.costs[busiest] / kernel.time));
  if (const auto stalled = kernel.share(Metric::kMemoryStallPercent)) {
    text +=
        fmt::format(", and its warps stall on memory for {} of their time and at barriers for {}",
                    format_percent(*stalled),
                    format_percent(kernel.share(Metric::kBarrierStallPercent).value_or(0)));
  }
  return text +
         fmt::format(
             ", at an occupancy of {}.",
             format_percent(
                 kernel.share(Metric::kOccupancyPercent).value_or(kernel.occupancy.theoretical)));
}

// Latency is what is left when no unit is busy, and only counters show that none is.
bool is_limit_known(const KernelProfile& kernel) {
  return kernel.costs.limit() != Resource::kLatency || kernel.group->counters != nullptr;
}

std::string why_limit(const KernelProfile& kernel) {
  const Resource limit = kernel.costs.limit();
  const double useful = std::max(kernel.traffic->useful.total(), 1.0);
  if (limit == Resource::kLatency) return why_latency(kernel);
  if (limit == Resource::kSlowestSm) {
    return fmt::format("The average SM has work for only {} of the launch.",
                       format_percent(*kernel.share(Metric::kSmActivePercent)));
  }
  std::string text = fmt::format("It is bound by {}, for {} of the launch", names_of(limit).words,
                                 format_percent(kernel.costs[limit] / kernel.time));
  if (const auto instructions = kernel.metric(Metric::kThreadInstructions);
      instructions && kBookkeeping.has(limit)) {
    text += fmt::format(": it runs {} instructions for each 4 useful bytes",
                        format_number(4 * *instructions / useful));
  } else if (limit == Resource::kDram) {
    text += fmt::format(": that moves {} the useful bytes",
                        format_factor(kernel.costs[limit] * kernel.ceiling / useful));
  } else if (limit == Resource::kBlockStarts) {
    text += fmt::format(": each moves only {}",
                        format_bytes(useful / static_cast<double>(kernel.shape().grid.count())));
  }
  return text + '.';
}

// The line whose accesses keep L1 busiest.
std::string costliest_line(const KernelProfile& kernel) {
  std::map<std::uint32_t, double> by_line;
  for (const InstructionStats& stats : kernel.instructions) {
    if (const auto at = kernel.location_of(*stats.instruction); at && at->has_line())
      by_line[at->line] += stats.global.sectors / 4 + stats.shared.wavefronts;
  }
  if (by_line.size() < 2 || kArithmetic.has(kernel.costs.limit())) return "";
  return fmt::format(
      " Line {} makes most of its memory traffic.",
      std::ranges::max_element(by_line, {}, [](const auto& line) { return line.second; })->first);
}

bool needs_evidence(const KernelProfile& kernel, const KernelRow& row) {
  const bool is_bound =
      row.verdict == Verdict::kArithmeticBound || row.verdict == Verdict::kCacheBound;
  // Much floating-point work also keeps instruction issue and L1 busy.
  const bool computes =
      kOwnWork.has(kernel.costs.limit()) ||
      kernel.costs.without(kMemoryPath | kBookkeeping |
                           Resources{Resource::kBlockStarts, Resource::kConstant}) >
          kSaturated / 2 * kernel.time;
  return row.verdict == Verdict::kSlowUnexplained ||
         (is_bound && !computes && row.share_of_ceiling().value_or(1) < kFarFromCeiling);
}

std::pair<Verdict, std::string> verdict_on(const KernelProfile& kernel, const Finding* cause) {
  const bool explains = cause != nullptr && (cause->severity != Severity::kNote || !cause->gain ||
                                             cause->gain->factor() >= kWorthwhile);
  if (explains) return {Verdict::kSlow, cause->id};
  if (!kernel.traffic)
    return {Verdict::kNotSampled,
            has_unseen_accesses(*kernel.group) ? "bytes unknown" : "not sampled"};
  if (!kernel.has_own_time)
    return {Verdict::kNotSampled,
            kernel.group->always_faults ? "always waited for pages" : "never ran alone"};
  if (kernel.time < kTooShortNs) return {Verdict::kTooShort, "too short to judge"};
  if (kernel.is_at_ceiling()) {
    return {Verdict::kAtCeiling,
            kernel.runs_from_cache() ? "at its ceiling, in L2" : "at its ceiling"};
  }
  const Resource limit = kernel.costs.limit();
  const std::string bound = fmt::format("bound by {}", names_of(limit).words);
  if (kArithmetic.has(limit)) return {Verdict::kArithmeticBound, bound};
  if (kernel.time <= kNear * kernel.memory_floor)
    return {Verdict::kNearCeiling, "near its ceiling"};
  constexpr Resources kCachesAndLink = {Resource::kL1,       Resource::kL2,      Resource::kTexture,
                                        Resource::kConstant, Resource::kAtomics, Resource::kPcie};
  if (kCachesAndLink.has(limit)) return {Verdict::kCacheBound, bound};
  if (is_limit_known(kernel)) return {Verdict::kSlowUnexplained, bound};
  return {Verdict::kSlowUnexplained,
          kernel.library.empty() ? "slow, limit unknown" : "slow, inside " + kernel.library};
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
  if (kernel.traffic && is_limit_known(kernel)) row.limit = names_of(kernel.costs.limit()).id;
  if (kernel.library.empty() && needs_evidence(kernel, row) &&
      row.share_of_kernel_time + scope.share_that_it_stands_for(kernel) >= kShareThatMatters) {
    row.evidence = fmt::format("It reaches {} of its ceiling, and no rule has a fix. {}{}",
                               format_percent(row.share_of_ceiling().value_or(0)),
                               why_limit(kernel), costliest_line(kernel));
  }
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
