#include "reports/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

namespace bwprobe::reports {
namespace {

constexpr std::size_t kLineWidth = 100;
constexpr std::size_t kLongestRange = 48;

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, begins_character);
}

std::string as_paragraph(const std::vector<std::string>& headings,
                         const std::vector<std::string>& row, std::size_t width) {
  std::string rest;
  for (std::size_t i = 1; i < row.size(); ++i) {
    if (row[i].empty() || row[i] == "-") continue;
    rest += fmt::format("{}{}{}{}", rest.empty() ? "" : "; ", headings[i],
                        headings[i].empty() ? "" : ": ", row[i]);
  }
  return wrap("", row[0], width) + wrap("  ", rest, width);
}

}  // namespace

std::string printable(std::string_view text) {
  using nlohmann::json;
  const auto valid = json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace))
                         .get<std::string>();
  std::string shown;
  for (std::size_t i = 0; i < valid.size(); ++i) {
    const auto byte = static_cast<unsigned char>(valid[i]);
    // U+0080 to U+009F are control characters too.
    const bool is_high_control = byte == 0xc2 && static_cast<unsigned char>(valid[i + 1]) < 0xa0;
    if (byte == '\t') {
      shown += ' ';
    } else if (byte < 0x20 || byte == 0x7f || is_high_control) {
      shown +=
          fmt::format("\\x{:02x}", is_high_control ? static_cast<unsigned char>(valid[++i]) : byte);
    } else {
      shown += valid[i];
    }
  }
  return shown;
}

std::string cut_to(std::size_t bytes, std::string_view text) {
  constexpr std::string_view kEllipsis = "...";
  if (text.size() <= bytes) return std::string(text);
  std::size_t end = bytes - kEllipsis.size();
  while (end > 0 && !begins_character(text[end])) --end;
  return fmt::format("{}{}", text.substr(0, end), kEllipsis);
}

void Table::drop_empty_columns() {
  for (std::size_t column = columns.size(); column-- > 0;) {
    if (!std::ranges::all_of(
            rows, [&](const auto& row) { return row[column].empty() || row[column] == "-"; }))
      continue;
    columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(column));
    for (auto& row : rows) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
  }
}

void Table::shorten_ranges(std::size_t column) {
  while (!rows.empty() && !rows[0][column].empty()) {
    const std::string outer = rows[0][column].substr(0, rows[0][column].find('/')) + '/';
    if (!std::ranges::all_of(
            rows, [&](const auto& row) { return (row[column] + '/').starts_with(outer); }))
      break;
    for (auto& row : rows) row[column].erase(0, outer.size());
  }
  // XLA's names run to hundreds of characters.
  for (auto& row : rows) row[column] = cut_to(kLongestRange, row[column]);
}

std::string cell(std::optional<double> value, std::string (*format)(double)) {
  return value ? format(*value) : "-";
}

std::string lay_out(const Table& table, std::size_t width) {
  std::vector<std::vector<std::string>> rows(1);
  for (const Table::Column& column : table.columns) rows[0].push_back(column.heading);
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  std::vector<std::size_t> widths(table.columns.size());
  for (auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], width_of(row[i] = printable(row[i])));
  }
  const auto fits = [&] {
    return width == 0 || std::reduce(widths.begin(), widths.end()) + 2 * widths.size() <= width + 2;
  };
  if (!fits()) widths.pop_back();
  std::string text;
  for (const auto& row : rows) {
    const bool is_heading = &row == rows.data();
    if (!fits()) {
      if (!is_heading) text += as_paragraph(rows[0], row, width);
      continue;
    }
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      text += (table.columns[i].is_numeric ? padding + row[i] : row[i] + padding) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
    if (widths.size() < row.size() && !is_heading && !row.back().empty())
      text += wrap("  ", row.back(), width);
  }
  if (table.footnote.empty()) return text;
  return text + (width == 0 ? table.footnote + '\n' : wrap("", table.footnote, width));
}

std::string wrap(std::string_view prefix, std::string_view text, std::size_t width) {
  const std::string all = printable(text);
  const std::size_t line = width == 0 ? kLineWidth : std::min(width, kLineWidth);
  const std::size_t room = line - std::min(prefix.size(), line / 2);
  std::string wrapped(prefix);
  std::string_view rest = all;
  while (rest.size() > room) {
    std::size_t space = rest.rfind(' ', room);
    if (space == std::string_view::npos) space = rest.find(' ');
    if (space == std::string_view::npos) break;
    wrapped += fmt::format("{}\n{:{}}", rest.substr(0, space), "", prefix.size());
    rest.remove_prefix(space + 1);
  }
  return fmt::format("{}{}\n", wrapped, rest);
}

}  // namespace bwprobe::reports
