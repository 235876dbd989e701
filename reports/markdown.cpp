#include <fmt/format.h>

#include <span>

#include "reports/comparison_text.h"
#include "reports/links.h"
#include "reports/markdown_syntax.h"
#include "reports/replay_report.h"
#include "reports/report.h"
#include "text/units.h"

namespace bwprobe::reports {
namespace {

using namespace markdown;

// GitHub takes 65,536 characters, and a workflow may add a few lines of its own.
constexpr std::size_t kMostBytes = 60'000;
constexpr std::size_t kLongestLink = 500;
constexpr std::size_t kMostRows = 10;
constexpr std::size_t kMostGaps = 5;
constexpr std::size_t kMostWarnings = 4;

std::string place_of(const Finding& finding, const Recording& recording,
                     const std::string& link_base) {
  if (!finding.location) return "";
  const Location& location = *finding.location;
  const std::string place =
      code(location.has_line()
               ? fmt::format("{}:{}", repository_path(location.file, recording), location.line)
               : describe(location, recording));
  const std::optional<std::string> link = link_to(location, recording, link_base);
  return link && link->size() <= kLongestLink ? fmt::format("[{}]({})", place, *link) : place;
}

std::string section_of(const std::string& prefix, const Finding& finding,
                       const Recording& recording, const std::string& link_base) {
  std::string body;
  if (finding.location) {
    body += fmt::format("At {}\n\n", place_of(finding, recording, link_base));
    if (!finding.location->text.empty()) body += code_block({finding.location->text});
  }
  if (!finding.ignore_reason.empty())
    body += fmt::format("**Ignored:** {}\n\n", escaped(finding.ignore_reason));
  for (const std::string& sentence : finding.evidence) body += escaped(sentence) + "\n\n";
  if (finding.picture) body += code_block(draw(*finding.picture));
  if (!finding.range.empty()) body += fmt::format("**In:** {}\n\n", code(finding.range));
  body += fmt::format("**Fix:** {}\n\n", escaped(finding.fix));
  if (finding.gain) body += fmt::format("**Gain:** {}\n\n", escaped(describe_gain(finding)));
  if (finding.verification)
    body += fmt::format("**Tested:** {}\n\n", escaped(finding.verification->text));
  if (const auto commands = check_commands(finding, recording); !commands.empty())
    body += "**To check an edit:**\n\n" + code_block(commands);
  return folded(fmt::format("<b>{}{}</b> {}: {}", prefix, level_of(finding), code(finding.id),
                            escaped(title_of(finding))),
                body);
}

std::string findings_table(const Diagnosis& diagnosis, const std::string& link_base) {
  Table table{{{"level", false}, {"finding", false}, {"where", false}, {"gain"}, {"for the step"}}};
  const auto shown =
      std::span(diagnosis.findings).first(std::min(diagnosis.findings.size(), kMostRows));
  for (const Finding& finding : shown) {
    table.rows.push_back({level_of(finding), escaped(title_of(finding)),
                          place_of(finding, diagnosis.recording, link_base),
                          finding.gain ? format_factor(finding.gain->factor()) : "",
                          finding.step_gain && leads_with_step(diagnosis)
                              ? format_factor(finding.step_gain->factor())
                              : ""});
  }
  if (shown.size() < diagnosis.findings.size())
    table.footnote = fmt::format("{} more follow.", diagnosis.findings.size() - shown.size());
  table.drop_empty_columns();
  return raw_table(table);
}

std::string gaps_section(const std::vector<Gap>& gaps) {
  if (gaps.empty()) return "";
  std::string text = "**Not checked**\n\n";
  for (const Gap& gap : std::span(gaps).first(std::min(gaps.size(), kMostGaps))) {
    text += fmt::format(
        "- {}\n", escaped(describe(gap) + (gap.remedy.empty() ? "" : ". Fix: " + gap.remedy)));
  }
  if (gaps.size() > kMostGaps) text += fmt::format("- and {} more\n", gaps.size() - kMostGaps);
  return text + '\n';
}

std::string origin_of(const Diagnosis& diagnosis) {
  std::string gpus;
  for (const GpuSummary& gpu : diagnosis.gpus) gpus += describe(gpu) + ". ";
  if (const std::string window = describe_window(diagnosis.recording); !window.empty())
    gpus += "Window: " + window + ". ";
  return fmt::format("On {}Time: {}.\n\n{}", escaped(gpus), describe(diagnosis.time),
                     code_block({command_line(diagnosis.recording)}));
}

std::string kernels_section(const Diagnosis& diagnosis) {
  return diagnosis.kernels.empty() ? "" : table_of(kernel_table(diagnosis));
}

std::string account_section(const KernelRow& kernel) {
  return fmt::format("Where the time goes in {}:\n\n{}{}", code(name_of(kernel)),
                     table_of(account_table(kernel)),
                     kernel.evidence.empty() ? "" : escaped(kernel.evidence) + "\n\n");
}

// The opening and the gaps are short by construction. The sections get the room that is left.
std::string within_limit(std::string text, const std::vector<std::string>& sections,
                         const std::vector<Gap>& gaps) {
  const std::string ending = gaps_section(gaps);
  std::size_t left_out = 0;
  for (const std::string& section : sections) {
    const bool fits = left_out == 0 && text.size() + section.size() + ending.size() <= kMostBytes;
    if (fits) text += section;
    left_out += fits ? 0 : 1;
  }
  if (left_out > 0) {
    text += fmt::format("{} did not fit in a comment; the JSON report has all.\n\n",
                        format_count(left_out, "more section"));
  }
  text += ending;
  text.pop_back();
  return text;
}

}  // namespace

std::string markdown_report(const Diagnosis& diagnosis, const std::string& link_base) {
  const bool has_findings = !diagnosis.findings.empty();
  std::vector<std::string> sections;
  if (leads_with_step(diagnosis))
    sections.push_back(describe(*diagnosis.step) + "\n\n" + table_of(step_table(diagnosis)));
  for (const Finding& finding : diagnosis.findings)
    sections.push_back(section_of("", finding, diagnosis.recording, link_base));
  if (const Table operations = operation_table(diagnosis); !operations.rows.empty())
    sections.push_back(table_of(operations));
  for (const auto& [heading, table, is_of_slow_steps] : elapsed_sections(diagnosis))
    sections.push_back(fmt::format("{}:\n\n{}", heading, table_of(table)));
  for (const KernelRow* kernel : accounted_kernels(diagnosis))
    sections.push_back(account_section(*kernel));
  if (!diagnosis.numbers.empty())
    sections.push_back(folded("Your numbers, checked", table_of(number_table(diagnosis))));
  sections.push_back(has_findings ? folded("Kernels and the recording",
                                           kernels_section(diagnosis) + origin_of(diagnosis))
                                  : folded("The recording", origin_of(diagnosis)));
  return within_limit(
      fmt::format("## bwprobe: {}\n\n{}", escaped(summarize(diagnosis)),
                  has_findings ? findings_table(diagnosis, link_base) : kernels_section(diagnosis)),
      sections, diagnosis.gaps);
}

std::string markdown_report(const Comparison& comparison, const std::string& link_base) {
  std::string opening = fmt::format("## bwprobe: {}\n\n**{}**\n\n", summarize(comparison),
                                    escaped(comparison.headline));
  for (const std::string& sentence : details_of(comparison)) opening += escaped(sentence) + "\n\n";
  for (const std::string& warning :
       std::span(comparison.warnings).first(std::min(comparison.warnings.size(), kMostWarnings)))
    opening += fmt::format("> {}\n\n", escaped(warning));
  std::vector<std::string> sections;
  if (const Table table = candidate_table(comparison); !table.rows.empty())
    sections.push_back(table_of(table));
  const std::string kernels = comparison.kernels.empty() ? "" : table_of(kernel_table(comparison));
  const Table parts = comparison.step ? part_table(*comparison.step) : Table{};
  if (comparison.step) opening += table_of(step_table(*comparison.step));
  if (parts.rows.empty()) {
    opening += kernels;
  } else {
    opening += table_of(parts);
    sections.push_back(folded("Kernels", kernels));
  }
  if (!comparison.replay)
    sections.push_back(folded("Where the time moved", table_of(time_table(comparison))));
  for (const KernelChange* change : kernels_in_detail(comparison))
    sections.push_back(
        folded("Metrics of " + code(name_of(*change)), table_of(metric_table(*change))));
  for (const FindingChange& change : comparison.findings) {
    // The links lead to the code after the change, where an earlier line number means nothing.
    sections.push_back(section_of(fmt::format("{} ", name_of(change.status)), change.finding,
                                  recording_of(change, comparison),
                                  change.is_from_before() ? "" : link_base));
  }
  const std::string sides = fmt::format("Before: {}. After: {}.\n\n", code(comparison.before.label),
                                        code(comparison.after.label));
  sections.push_back(
      comparison.replay
          ? sides
          : folded("The recordings",
                   fmt::format("Before: {}. {}After: {}. {}", code(comparison.before.label),
                               origin_of(comparison.before.diagnosis), code(comparison.after.label),
                               origin_of(comparison.after.diagnosis))));
  return within_limit(opening, sections, gaps_of(comparison));
}

}  // namespace bwprobe::reports
