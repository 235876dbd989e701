#include "analyzers/summary/kernel_totals.h"

namespace bwprobe {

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
    double judged = 0;
    double unsampled = 0;
    for (const KernelRow* row : total.shapes) {
      (row->verdict == Verdict::kNotSampled ? unsampled : judged) += row->total_time;
      if (row->lost_time) total.lost_time = total.lost_time.value_or(0) + *row->lost_time;
    }
    if (total.lost_time) *total.lost_time *= 1 + unsampled / std::max(judged, 1.0);
  }
  std::ranges::stable_sort(totals, std::greater(), &KernelTotal::total_time);
  return totals;
}

}  // namespace bwprobe
