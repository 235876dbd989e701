#include "reports/html/markup.h"

#include "text/units.h"

namespace bwprobe::embedded {
std::string_view style_sheet();
std::string_view script();
std::string_view script_hash();
}  // namespace bwprobe::embedded

namespace bwprobe::reports::html {

std::string escaped(std::string_view text) {
  constexpr std::size_t kLongestText = 1500;
  std::string source;
  for (const char c : printable(text.substr(0, kLongestText))) {
    const bool is_special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    source += is_special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return text.size() > kLongestText ? source + "..." : source;
}

Markup section(std::string_view heading, const Markup& content) {
  if (content.empty()) return {};
  return markup("<section>\n<h2>{}</h2>\n{}</section>\n", heading, content);
}

Markup folded(std::string_view summary, const Markup& content) {
  if (content.empty()) return {};
  return markup("<details class='more'><summary>{}</summary>\n{}</details>\n", summary, content);
}

Markup table(const Table& table, std::string_view style, std::span<const RowMark> marks) {
  // On a narrow screen, each row of a wide table becomes a paragraph, with headings of its own.
  constexpr std::size_t kMostColumnsThatFit = 3;
  const bool is_wide = table.columns.size() > kMostColumnsThatFit;
  if (table.rows.empty()) return {};
  const auto alignment = [&](std::size_t column) {
    return table.columns[column].is_numeric ? markup(" class='number'") : Markup{};
  };
  Markup headings;
  for (std::size_t i = 0; i < table.columns.size(); ++i)
    headings += markup("<th{}>{}</th>", alignment(i), table.columns[i].heading);
  Markup rows;
  for (const std::vector<std::string>& row : table.rows) {
    const std::size_t index = &row - table.rows.data();
    const RowMark mark = index < marks.size() ? marks[index] : RowMark{};
    Markup cells;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const bool says_something = !row[i].empty() && row[i] != "-";
      cells += markup(
          "<td{}{}>{}</td>", alignment(i),
          is_wide && says_something ? markup(" data-heading='{}'", table.columns[i].heading)
                                    : Markup{},
          i + 1 == row.size() && !mark.last_cell.empty() ? mark.last_cell : markup("{}", row[i]));
    }
    rows += markup("<tr{}>{}</tr>\n",
                   mark.style.empty() ? Markup{} : markup(" class='{}'", mark.style), cells);
  }
  return markup(
      "<div class='scroll' tabindex='0'><table class='{} "
      "{}'>\n<thead><tr>{}</tr></thead>\n{}</table></div>\n{}",
      is_wide ? "wide" : "narrow", style, headings, rows,
      table.footnote.empty() ? Markup{} : markup("<p class='aside'>{}</p>\n", table.footnote));
}

Markup left_out(std::size_t count, std::size_t shown, std::string_view noun,
                std::string_view format) {
  if (count <= shown) return {};
  return markup("<p class='aside'>Not shown: {}. See <code>--format {}</code>.</p>\n",
                format_count(count - shown, noun), format);
}

Markup page(std::string_view title, const Markup& body) {
  return markup(R"html(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src '{}';
               base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{} - bwprobe</title>
<style>
{}</style>
</head>
<body>
<svg class="patterns" aria-hidden="true"><pattern id="hatch" width="7" height="7"
  patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="2" height="7"/></pattern></svg>
<main>
{}</main>
<script>{}</script>
</body>
</html>
)html",
                embedded::script_hash(), title, Markup{std::string(embedded::style_sheet())}, body,
                Markup{std::string(embedded::script())});
}

}  // namespace bwprobe::reports::html
