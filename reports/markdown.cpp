#include <fmt/format.h>

#include "reports/report.h"
#include "reports/text.h"

namespace bwprobe::reports {
namespace {

// Entities mean the same in a paragraph, a table and an HTML tag, which backslashes do not.
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    safe += std::string_view("\\`*_[]<>&|~$@#!").find(c) == std::string_view::npos
                ? std::string(1, c)
                : fmt::format("&#{};", int{c});
  }
  return safe;
}

// Indented code has no fence that its text could close.
std::string code_block(const std::vector<std::string>& lines) {
  std::string block;
  for (const std::string& line : lines) block += fmt::format("    {}\n", printable(line));
  return block + '\n';
}

std::string table_of(const Table& table) {
  std::string headings = "|";
  std::string rule = "|";
  for (const Table::Column& column : table.columns) {
    headings += fmt::format(" {} |", column.heading);
    rule += column.is_numeric ? "--:|" : "---|";
  }
  std::string text = fmt::format("{}\n{}\n", headings, rule);
  for (const auto& row : table.rows) {
    for (const std::string& entry : row) text += fmt::format("| {} ", escaped(entry));
    text += "|\n";
  }
  return text + (table.footnote.empty() ? "\n" : fmt::format("\n{}\n\n", escaped(table.footnote)));
}

std::string section_of(const Finding& finding, const Recording& recording) {
  std::string text = fmt::format(
      "### {} `{}`: {}{}\n\n", finding.is_ignored ? "ignored" : name_of(finding.severity),
      finding.id, escaped(finding.title), finding.is_certain ? "" : " (likely)");
  if (finding.location) {
    text += fmt::format("At {}\n\n", escaped(describe(*finding.location, recording)));
    if (!finding.location->text.empty()) text += code_block({finding.location->text});
  }
  for (const std::string& sentence : finding.evidence) text += escaped(sentence) + "\n\n";
  if (finding.picture) text += code_block(draw(*finding.picture));
  text += fmt::format("**Fix:** {}\n\n", escaped(finding.fix));
  return finding.gain ? text + fmt::format("**Gain:** {}\n\n", escaped(describe(*finding.gain)))
                      : text;
}

}  // namespace

std::string markdown_report(const Diagnosis& diagnosis) {
  std::string text = fmt::format("## bwprobe: {}\n\n{}", escaped(summarize(diagnosis)),
                                 code_block({command_line(diagnosis.recording)}));
  for (const GpuSummary& gpu : diagnosis.gpus) text += escaped(describe(gpu)) + ".\n";
  text += fmt::format("Time: {}.\n\n", describe(diagnosis.time));
  if (!diagnosis.kernels.empty()) text += table_of(kernel_table(diagnosis));
  for (const KernelRow& row : diagnosis.kernels) {
    if (!row.evidence.empty())
      text += fmt::format("Kernel {}: {}\n\n", escaped(row.name), escaped(row.evidence));
  }
  if (!diagnosis.numbers.empty())
    text += "### Your numbers, checked\n\n" + table_of(number_table(diagnosis));
  for (const Finding& finding : diagnosis.findings)
    text += section_of(finding, diagnosis.recording);
  if (!diagnosis.gaps.empty()) text += "### Not checked\n\n";
  for (const Gap& gap : diagnosis.gaps) {
    text += fmt::format("- {}{}{}\n", escaped(gap.what),
                        gap.cost.empty() ? "" : "; so " + escaped(gap.cost),
                        gap.remedy.empty() ? "" : ". Fix: " + escaped(gap.remedy));
  }
  return text;
}

}  // namespace bwprobe::reports
