#include "analyzers/judgement/ranking.h"

#include <algorithm>

namespace bwprobe {

std::vector<Finding> ranked(std::vector<Finding> findings) {
  // A false measurement has no gain, and comes first because it makes every other number moot.
  const auto rank = [](const Finding& f) {
    const bool is_measurement = f.severity == Severity::kError || !f.gain;
    return std::tuple(f.severity, is_measurement, is_measurement ? 0 : f.time_saved);
  };
  std::ranges::stable_sort(findings, std::greater(), rank);
  std::vector<Finding> distinct;
  std::map<std::pair<std::string, bool>, std::size_t> index_of;
  for (Finding& finding : findings) {
    const auto [entry, is_new] =
        index_of.try_emplace({key_of(finding), finding.is_ignored}, distinct.size());
    if (is_new) {
      distinct.push_back(std::move(finding));
    } else if (distinct[entry->second].severity == finding.severity) {
      distinct[entry->second].time_saved += finding.time_saved;
    }
  }
  std::ranges::stable_sort(distinct, std::greater(), rank);
  return distinct;
}

}  // namespace bwprobe
