#include "analyzers/summary/kernel_rows.h"

#include "analyzers/judgement/verdict.h"
#include "analyzers/summary/launch_metrics.h"
#include "analyzers/summary/source_view.h"

namespace bwprobe {
namespace {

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
    counts.bank_conflicts += stats.shared.conflicts;
    counts.active_lanes += stats.lanes;
    if (stats.is(Space::kGlobal)) counts.global_requests += stats.requests;
    if (stats.is(Space::kLocal)) counts.local_requests += stats.requests;
  }
  return counts;
}

void scale(Account& account, double factor) {
  for (AccountRow& row : account.rows) row.time *= factor;
}

void add_row(Account& account, const AccountRow& row) {
  account.rows.insert(
      std::ranges::upper_bound(account.rows, row.time, std::greater(), &AccountRow::time), row);
}

// A launch shape that was not sampled is taken to spend its time as the one most like it.
Account account_of_all_launches(const Scope& scope, const KernelProfile& kernel) {
  constexpr double kLongestLikeLaunch = 2;
  const KernelGroup& group = *kernel.group;
  const auto like = scope.stood_for.find(&kernel);
  const KernelProfile& sampled = like == scope.stood_for.end() ? kernel : *like->second;
  const double in_faults = kernel.time_in_page_faults();
  const double rest = static_cast<double>(group.total) - in_faults;
  // A typical launch says nothing of a far longer one, such as a first with more data.
  const double if_typical = static_cast<double>(group.launches) * static_cast<double>(group.time);
  const double explained = rest > kLongestLikeLaunch * if_typical ? if_typical : rest;
  Account account = sampled.account;
  scale(account, explained / sampled.time);
  if (explained < rest)
    add_row(account, {Mechanism::kUnknown, rest - explained, kernel.location()});
  if (in_faults > 0) {
    add_row(account, {Mechanism::kPageFaults, in_faults,
                      kernel.timeline->location_of(group.faulted_call->site)});
  }
  return account;
}

}  // namespace

KernelRow kernel_row(const Scope& scope, const KernelProfile& kernel, const Finding* cause) {
  KernelRow row{.name = kernel.name,
                .full_name = kernel.signature,
                .operation = kernel.operation(),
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
  // Only its author knows what a kernel that moves bytes unseen has to move.
  if (!kernel.library.empty() && has_unseen_accesses(*kernel.group)) row.ceiling.reset();
  if (const std::optional<LibraryWork>& work = kernel.in_operator.work) {
    row.useful_bytes = work->bytes;
    row.bandwidth = work->bytes / row.time;
    row.flops = work->operations / row.time;
    row.ceiling.reset();
    row.is_derived = false;
    if (work->has_one_shape) row.shapes = work->example.describe();
  }
  const auto read = kernel.metric(Metric::kDramReadBytes);
  const auto written = kernel.metric(Metric::kDramWriteBytes);
  if (const double time = kernel.metric(Metric::kDurationNs).value_or(0);
      read && written && time > 0) {
    row.dram_bytes = *read + *written;
    // The replay met no page faults.
    row.dram_bandwidth = *row.dram_bytes / (kernel.group->always_faults ? row.time : time);
  }
  row.source = source_view_of(kernel);
  row.metrics = metrics_of(kernel);
  row.account = account_of_all_launches(scope, kernel);
  add_verdict(scope, kernel, cause, row);
  return row;
}

std::vector<KernelRow> combined(std::vector<KernelRow> rows) {
  std::vector<KernelRow> distinct;
  std::map<std::tuple<std::string, Dim3, Dim3, bool, std::string, Verdict, std::string>,
           std::size_t>
      index_of;
  double kernel_time = 0;
  for (KernelRow& row : rows) {
    kernel_time += row.total_time;
    const auto [entry, is_new] = index_of.try_emplace(
        {row.full_name, row.grid, row.block, row.in_graph, row.range, row.verdict, row.finding_id},
        distinct.size());
    if (is_new) {
      distinct.push_back(std::move(row));
    } else {
      KernelRow& kept = distinct[entry->second];
      if (row.occupancy && !kept.occupancy) std::swap(kept, row);
      kept.first_launch = std::min(kept.first_launch, row.first_launch);
      kept.findings.merge(row.findings);
      kept.launches += row.launches;
      const double growth = 1 + row.total_time / std::max(kept.total_time, 1.0);
      if (kept.lost_time) *kept.lost_time *= growth;
      scale(kept.account, growth);
      kept.total_time += row.total_time;
    }
  }
  for (KernelRow& row : distinct)
    row.share_of_kernel_time = row.total_time / std::max(kernel_time, 1.0);
  std::ranges::stable_sort(distinct, std::greater(), &KernelRow::total_time);
  return distinct;
}

}  // namespace bwprobe
