#include "probe/counters/line_counts.h"

#include "capture/library_code.h"
#include "capture/limits.h"
#include "probe/cuda/line_table.h"
#include "probe/cuda/machine_code.h"

namespace bwprobe::probe {
namespace {

using Line = std::pair<std::string, std::uint32_t>;

template <class Entry, class Count>
void keep_largest(std::vector<Entry>& entries, Count count) {
  std::ranges::stable_sort(entries, std::greater(), count);
  entries.resize(std::min(entries.size(), limits::kCountedLines));
}

}  // namespace

LineSample count_lines(const LaunchKey& launch, std::string_view cubin,
                       const InstructionCounts& counts) {
  const LineTable source(cubin, launch.name);
  const auto notable = notable_instructions(cubin, launch.name);
  std::map<Line, Executions> lines;
  std::map<std::pair<Line, CodeKind>, std::uint64_t> sites;
  for (const auto& [offset, executions] : counts) {
    if (executions.warps == 0) continue;
    const Location at = source.at(offset);
    const Line line = is_library_source(at.file) ? Line() : Line(at.file, at.line);
    lines[line].warps += executions.warps;
    lines[line].lanes += executions.lanes;
    for (auto entry = std::ranges::lower_bound(notable, std::pair(offset, CodeKind{}));
         entry != notable.end() && entry->first == offset; ++entry) {
      sites[{line, entry->second}] += executions.warps;
    }
  }
  LineSample sample{launch};
  for (const auto& [at, executions] : lines)
    sample.lines.push_back({{at.first, at.second}, executions.warps, executions.lanes});
  for (const auto& [site, count] : sites)
    sample.code.push_back({site.second, count, {site.first.first, site.first.second}});
  keep_largest(sample.lines, &LineCount::instructions);
  keep_largest(sample.code, &CodeSite::count);
  return sample;
}

}  // namespace bwprobe::probe
