#include <fmt/color.h>

#include "reports/report.h"
#include "reports/text.h"

namespace bwprobe::reports {
namespace {

class Terminal {
 public:
  Terminal(const Diagnosis& diagnosis, bool colour) : diagnosis_(diagnosis), colour_(colour) {}

  std::string render() {
    for (const GpuSummary& gpu : diagnosis_.gpus) text_ += printable(describe(gpu)) + '\n';
    text_ += wrap("time: ", describe(diagnosis_.time));
    add_kernels();
    if (!diagnosis_.numbers.empty())
      text_ += '\n' + bold("Your numbers, checked") + '\n' + lay_out(number_table(diagnosis_));
    for (const Finding& finding : diagnosis_.findings) add_finding(finding);
    add_gaps();
    text_ += '\n' + bold(summarize(diagnosis_));
    if (!diagnosis_.findings.empty())
      text_ += fmt::format("; see `bwprobe explain {}`", diagnosis_.findings[0].id);
    return text_ + '\n';
  }

 private:
  [[nodiscard]] std::string styled(const std::string& text, fmt::text_style style) const {
    return colour_ ? fmt::format(style, "{}", text) : text;
  }
  [[nodiscard]] std::string bold(const std::string& text) const {
    return styled(text, fmt::emphasis::bold);
  }

  void add_kernels() {
    if (diagnosis_.kernels.empty()) return;
    text_ += '\n' + lay_out(kernel_table(diagnosis_));
    for (const KernelRow& row : diagnosis_.kernels) {
      if (!row.evidence.empty()) text_ += wrap("", row.name + ": " + row.evidence);
    }
  }

  void add_finding(const Finding& finding) {
    const auto colour = finding.is_ignored || finding.severity == Severity::kNote
                            ? fmt::terminal_color::cyan
                        : finding.severity == Severity::kError ? fmt::terminal_color::red
                                                               : fmt::terminal_color::yellow;
    text_ += fmt::format(
        "\n{}{}\n",
        styled(fmt::format("{}[{}]", finding.is_ignored ? "ignored" : name_of(finding.severity),
                           finding.id),
               fmt::fg(colour) | fmt::emphasis::bold),
        bold(fmt::format(": {}{}", printable(finding.title),
                         finding.is_certain ? "" : " (likely)")));
    if (finding.location)
      text_ +=
          fmt::format("  --> {}\n", printable(describe(*finding.location, diagnosis_.recording)));
    if (finding.is_ignored) return;
    if (finding.location && !finding.location->text.empty())
      text_ += fmt::format("   |  {}\n", printable(finding.location->text));
    for (const std::string& sentence : finding.evidence) {
      text_ += wrap("   ", sentence);
      if (!finding.picture || &sentence != finding.evidence.data()) continue;
      for (const std::string& line : draw(*finding.picture))
        text_ += fmt::format("       {}\n", line);
    }
    if (!finding.range.empty()) text_ += wrap("   in:   ", finding.range);
    text_ += wrap("   fix:  ", finding.fix);
    if (finding.gain) text_ += wrap("   gain: ", describe(*finding.gain));
  }

  void add_gaps() {
    if (!diagnosis_.gaps.empty()) text_ += '\n' + bold("Not checked") + '\n';
    for (const Gap& gap : diagnosis_.gaps) {
      text_ += wrap("- ", gap.cost.empty() ? gap.what : gap.what + "; so " + gap.cost);
      if (!gap.remedy.empty()) text_ += wrap("  fix: ", gap.remedy);
    }
  }

  const Diagnosis& diagnosis_;
  bool colour_;
  std::string text_;
};

}  // namespace

std::string terminal_report(const Diagnosis& diagnosis, bool colour) {
  return Terminal(diagnosis, colour).render();
}

}  // namespace bwprobe::reports
