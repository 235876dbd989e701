#include "analyzers/summary/kernel_totals.h"

namespace bwprobe {
namespace {

std::optional<double> lost_time_of(const std::vector<const KernelRow*>& shapes) {
  double sampled = 0;
  double lost_in_sampled = 0;
  for (const KernelRow* row : shapes) {
    if (row->verdict == Verdict::kNotSampled) continue;
    sampled += row->total_time;
    lost_in_sampled += row->lost_time.value_or(0);
  }
  if (std::ranges::none_of(shapes, [](const KernelRow* row) { return row->lost_time.has_value(); }))
    return std::nullopt;
  double lost = lost_in_sampled;
  for (const KernelRow* row : shapes) {
    if (row->verdict == Verdict::kNotSampled)
      lost += row->lost_time.value_or(row->total_time * lost_in_sampled / std::max(sampled, 1.0));
  }
  return lost;
}

}  // namespace

std::vector<KernelTotal> kernel_totals(const std::vector<KernelRow>& rows) {
  std::vector<KernelTotal> totals;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> index_of;
  double kernel_time = 0;
  for (const KernelRow& row : rows) {
    const auto [entry, is_new] = index_of.try_emplace({row.full_name, row.range}, totals.size());
    KernelTotal& total = is_new ? totals.emplace_back() : totals[entry->second];
    total.shapes.push_back(&row);
    total.launches += row.launches;
    total.total_time += row.total_time;
    kernel_time += row.total_time;
  }
  for (KernelTotal& total : totals) {
    std::ranges::stable_sort(total.shapes, {}, [](const KernelRow* row) {
      return std::pair(!row->has_best_block, row->verdict == Verdict::kNotSampled);
    });
    total.share_of_kernel_time = total.total_time / std::max(kernel_time, 1.0);
    total.lost_time = lost_time_of(total.shapes);
  }
  std::ranges::stable_sort(totals, std::greater(), &KernelTotal::total_time);
  return totals;
}

}  // namespace bwprobe
