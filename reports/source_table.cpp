#include <fmt/format.h>

#include <cmath>

#include "reports/text.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe::reports {
namespace {

constexpr std::size_t kMostLines = 40;
constexpr double kFullBar = 10;

// The most time first.
std::vector<const LineCost*> costliest(const std::vector<LineCost>& lines) {
  std::vector<const LineCost*> kept(lines.size());
  std::ranges::transform(lines, kept.begin(), [](const LineCost& line) { return &line; });
  std::ranges::stable_sort(kept, std::greater(), &LineCost::share_of_time);
  kept.resize(std::min(kept.size(), kMostLines));
  return kept;
}

bool is_in_one_file(const std::vector<LineCost>& lines) {
  return std::ranges::all_of(lines, [&](const LineCost& line) {
    return !line.location.has_line() || line.location.file == lines[0].location.file;
  });
}

std::string unless_zero(double value, std::string (*format)(double)) {
  return value >= 1 ? format(value) : "-";
}

std::string wasted_sectors(const LineCost& line) {
  if (line.sectors < 1) return "-";
  return format_percent(line.wasted_sectors / line.sectors);
}

}  // namespace

std::string describe_source(const KernelRow& row) {
  const std::vector<LineCost>& lines = row.source.lines;
  std::string text =
      fmt::format("One launch of {} takes {}. Its limit is {}.", format_launch(row.grid, row.block),
                  format_time(row.time), row.limit.empty() ? "unknown" : row.limit_text);
  if (const std::optional<double>& seen = row.source.share_of_bytes_seen) {
    text += fmt::format(
        " The lines account for only {} of its bytes: they leave out textures, bulk copies and "
        "work that no sampled warp did.",
        format_percent(*seen));
  }
  if (is_in_one_file(lines))
    text += fmt::format(" The lines are in {}.", base_name(lines[0].location.file));
  return text;
}

Table source_table(const KernelRow& row) {
  Table table{{{"line"},
               {"of time"},
               {"", false},
               {"bytes"},
               {"wasted sectors"},
               {"bank conflicts"},
               {"instructions"},
               {"source", false}}};
  const std::vector<LineCost>& lines = row.source.lines;
  const bool needs_files = !is_in_one_file(lines);
  for (const LineCost* line : costliest(lines)) {
    const Location& at = line->location;
    table.rows.push_back({!at.has_line() ? ""
                          : needs_files  ? short_place(at)
                                         : std::to_string(at.line),
                          format_percent(line->share_of_time),
                          std::string(std::lround(kFullBar * line->share_of_time), '#'),
                          unless_zero(line->bytes, format_bytes), wasted_sectors(*line),
                          unless_zero(line->bank_conflicts, format_quantity),
                          cell(line->instructions, format_quantity),
                          at.has_line() ? at.text : "(other code)"});
  }
  if (lines.size() > kMostLines)
    table.footnote =
        fmt::format("{} cheaper lines are in the JSON report.", lines.size() - kMostLines);
  table.drop_empty_columns();
  return table;
}

}  // namespace bwprobe::reports
