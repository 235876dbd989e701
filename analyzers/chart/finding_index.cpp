#include "analyzers/chart/finding_index.h"

namespace bwprobe::charting {
namespace {

template <class Map>
const typename Map::mapped_type& value_or_empty(const Map& map, const typename Map::key_type& key) {
  static const typename Map::mapped_type empty;
  const auto entry = map.find(key);
  return entry == map.end() ? empty : entry->second;
}

}  // namespace

FindingIndex::FindingIndex(const Diagnosis& diagnosis) {
  std::map<std::pair<std::string, std::string>, std::string> by_kernel_and_id;
  for (const Finding& finding : diagnosis.findings) {
    const std::string key = key_of(finding);
    if (const std::optional<Location>& at = finding.location)
      by_location_[{at->file, at->line, at->function}].push_back(key);
    if (!finding.kernel) continue;
    by_kernel_[{*finding.kernel, finding.range}].push_back(key);
    by_kernel_and_id.try_emplace({*finding.kernel, finding.id}, key);
  }
  for (const KernelRow& row : diagnosis.kernels) {
    if (const auto cause = by_kernel_and_id.find({row.name, row.finding_id});
        cause != by_kernel_and_id.end())
      causes_[{row.name, row.range, row.grid, row.block}] = cause->second;
  }
}

const std::string& FindingIndex::cause_of(const std::string& kernel, const std::string& range,
                                          const KernelShape& shape) const {
  return value_or_empty(causes_, {kernel, range, shape.grid, shape.block});
}

const std::vector<std::string>& FindingIndex::about(const std::string& kernel,
                                                    const std::string& range) const {
  return value_or_empty(by_kernel_, {kernel, range});
}

const std::vector<std::string>& FindingIndex::at(const Location& location) const {
  return value_or_empty(by_location_, {location.file, location.line, location.function});
}

}  // namespace bwprobe::charting
