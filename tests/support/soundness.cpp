#include "tests/support/soundness.h"

#include <cctype>
#include <cmath>

#include "analyzers/analysis.h"
#include "analyzers/chart/chart_of.h"
#include "analyzers/compare/compare.h"
#include "analyzers/replay/sampling_plan.h"
#include "capture/normalize.h"
#include "reports/html.h"
#include "reports/report.h"
#include "reports/trace.h"
#include "tests/support/mutation.h"

namespace bwprobe::test {
namespace {

// JSON writes these as null, so they cannot be found in its text.
std::string number_that_is_not_finite(const Diagnosis& diagnosis) {
  std::string found;
  const auto check = [&](const std::string& what,
                         std::initializer_list<std::optional<double>> values) {
    for (const std::optional<double>& value : values) {
      if (value && !std::isfinite(*value)) found = what + " is not finite";
    }
  };
  for (const KernelRow& row : diagnosis.kernels) {
    check(
        "a figure of " + row.name,
        {row.share_of_kernel_time, row.lost_time, row.time, row.spread, row.useful_bytes,
         row.bandwidth, row.share_of_ceiling(), row.dram_bandwidth, row.load_efficiency,
         row.store_efficiency, row.sectors_per_request, row.occupancy, row.theoretical_occupancy});
  }
  for (const KernelRow& kernel : diagnosis.kernels) {
    for (const AccountRow& row : kernel.account.rows)
      check("the account of " + kernel.name, {row.time, kernel.open_share});
  }
  for (const CheckedNumber& number : diagnosis.numbers)
    check("the value of " + number.printed, {number.printed_value, number.true_value});
  for (const Finding& finding : diagnosis.findings) {
    check("the gain of " + finding.id,
          {finding.time_saved, finding.gain ? finding.gain->factor() : 1});
    for (const auto& [key, value] : finding.measurements) check(finding.id + "'s " + key, {value});
  }
  return found;
}

// As a number, a percentage or a factor.
std::string line_that_prints(const std::string& report, std::string_view word) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  for (std::size_t at = 0; (at = report.find(word, at + 1)) != std::string::npos;) {
    const char next = report[at + word.size()];
    if (is_letter(report[at - 1]) || (is_letter(next) && next != 'x')) continue;
    const std::size_t start = report.rfind('\n', at) + 1;
    return report.substr(start, report.find('\n', at) - start);
  }
  return "";
}

std::string flaw_in_texts(std::initializer_list<std::string> reports, const Capture& capture) {
  for (const std::string& report : reports) {
    if (report.find('\x1b') != std::string::npos) return "an escape character is passed on";
    for (const std::string_view word : {"nan", "inf"}) {
      std::string line = line_that_prints(report, word);
      if (!line.empty() && records_of(capture).find(word) == std::string::npos) return line;
    }
  }
  return "";
}

// What a change might have made of the program: half the launches, which take longer.
Capture changed(Capture capture) {
  for (Process& process : capture.processes) {
    process.kernels.resize((process.kernels.size() + 1) / 2);
    for (KernelRun& run : process.kernels) run.duration += run.duration / 2;
  }
  capture.counter_samples.clear();
  normalize(capture);
  return capture;
}

}  // namespace

std::string flaw_in_reports_of(Capture capture) {
  normalize(capture);
  const Analysis analysis(capture);
  for (const View view : {View::kCounters, View::kAddresses}) {
    for (const LaunchKey& launch : sampling_plan(analysis, view)) {
      if (launch.grid.count() == 0) return "an empty launch is planned";
    }
  }
  const Diagnosis diagnosis = analysis.diagnose();
  const Capture other = changed(capture);
  const Comparison comparison =
      compare({"before", Analysis(other).diagnose()}, {"after", diagnosis});
  const std::vector<Chart> charts = {chart_of(analysis, diagnosis)};
  const std::string links = "https://example.com";
  using namespace reports;
  return number_that_is_not_finite(diagnosis) +
         flaw_in_texts({terminal_report(diagnosis, false, 0, Detail::kSources),
                        terminal_report(diagnosis, false), markdown_report(diagnosis, links),
                        json_report(diagnosis), sarif_report(diagnosis),
                        html_report(diagnosis, charts, links), trace_report(diagnosis, charts),
                        terminal_report(comparison, false), markdown_report(comparison, links),
                        json_report(comparison), sarif_report(comparison),
                        html_comparison(comparison, links)},
                       capture);
}

}  // namespace bwprobe::test
