#include "reports/markdown_syntax.h"

#include <fmt/format.h>

#include <cctype>

namespace bwprobe::reports::markdown {
namespace {

constexpr std::size_t kLongestText = 1000;
constexpr std::size_t kLongestCell = 200;

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

// Entities mean the same in a paragraph, a table and an HTML element, which backslashes do not.
std::string escaped(std::string_view raw, std::size_t longest, bool is_code) {
  const std::string text = printable(raw);
  std::string safe;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (safe.size() >= longest && begins_character(c)) return safe + "...";
    const char previous = i == 0 ? ' ' : text[i - 1];
    const char next = text[i + 1];
    const bool is_harmless = (c == '_' && is_alphanumeric(previous) && is_alphanumeric(next)) ||
                             (c == '>' && previous == '-' && next == ' ');
    const bool begins_link = (c == ':' && next == '/') || (c == '.' && safe.ends_with("www"));
    const bool is_markup = std::string_view("\\`*_[]<>&|~$").find(c) != std::string_view::npos;
    safe += (is_markup && !is_harmless) || begins_link ? fmt::format("&#{};", int{c})
                                                       : std::string(1, c);
    // GitHub looks for these in the finished page, where only an element between them helps.
    const bool begins_reference = c == '@' || c == '#' || (c == ':' && previous == ' ');
    if ((c == '@' || (begins_reference && !is_code)) && next != ' ') safe += "<!---->";
  }
  return safe;
}

}  // namespace

std::string escaped(std::string_view text) { return escaped(text, kLongestText, false); }

std::string code(std::string_view text) {
  return fmt::format("<code>{}</code>", escaped(text, kLongestCell, true));
}

// Indented code has no fence that its text could close.
std::string code_block(const std::vector<std::string>& lines) {
  std::string block;
  for (const std::string& line : lines)
    block += fmt::format("    {}\n", cut_to(kLongestText, printable(line)));
  return block + '\n';
}

std::string raw_table(const Table& table) {
  std::string headings = "|";
  std::string rule = "|";
  for (const Table::Column& column : table.columns) {
    headings += fmt::format(" {} |", column.heading);
    rule += column.is_numeric ? "--:|" : "---|";
  }
  std::string text = fmt::format("{}\n{}\n", headings, rule);
  for (const auto& row : table.rows) {
    for (const std::string& entry : row) text += fmt::format("| {} ", entry);
    text += "|\n";
  }
  return text + (table.footnote.empty() ? "\n" : fmt::format("\n{}\n\n", escaped(table.footnote)));
}

std::string table_of(Table table) {
  for (auto& row : table.rows) {
    for (std::string& entry : row) entry = escaped(entry, kLongestCell, false);
  }
  return raw_table(table);
}

std::string folded(const std::string& summary, const std::string& body) {
  return fmt::format("<details><summary>{}</summary>\n\n{}</details>\n\n", summary, body);
}

}  // namespace bwprobe::reports::markdown
