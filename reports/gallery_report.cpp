#include "reports/gallery_report.h"

#include <fmt/format.h>

#include "reports/json_values.h"
#include "reports/text.h"
#include "text/units.h"

namespace bwprobe::reports {
namespace {

std::string outcome(const Diagnosis& diagnosis) {
  if (diagnosis.findings.empty())
    return diagnosis.kernels.empty() ? "no kernel: a plain copy"
                                     : diagnosis.kernels[0].verdict_text;
  const Finding& first = diagnosis.findings[0];
  return fmt::format("{}[{}]{}", name_of(first.severity), first.id,
                     first.gain ? ", " + format_factor(first.gain->factor()) : "");
}

// A variant without a kernel has only the figures that it printed, once they are checked.
std::optional<double> checked(const Diagnosis& diagnosis, bool is_bandwidth) {
  const auto number =
      std::ranges::find(diagnosis.numbers, is_bandwidth, &CheckedNumber::is_bandwidth);
  return number == diagnosis.numbers.end() ? std::nullopt : number->true_value;
}

std::vector<Gap> gaps_of(const std::vector<VariantDiagnosis>& variants) {
  std::vector<Gap> gaps;
  for (const VariantDiagnosis& variant : variants) {
    for (const Gap& gap : variant.diagnosis.gaps) {
      if (std::ranges::count(gaps, gap.what, &Gap::what) == 0) gaps.push_back(gap);
    }
  }
  return gaps;
}

}  // namespace

std::string gallery_report(const std::vector<VariantDiagnosis>& variants) {
  Table table{{{"variant", false},
               {"time"},
               {"GB/s"},
               {"of ceiling"},
               {"DRAM GB/s"},
               {"load eff."},
               {"occupancy"},
               {"diagnosis", false}}};
  for (const auto& [name, diagnosis] : variants) {
    const bool has_kernel = !diagnosis.kernels.empty();
    const KernelRow row = has_kernel ? diagnosis.kernels[0] : KernelRow{};
    table.rows.push_back(
        {name, cell(has_kernel ? row.time : checked(diagnosis, false), format_time),
         cell(has_kernel ? row.bandwidth : checked(diagnosis, true), format_number),
         cell(row.share_of_ceiling(), format_percent), cell(row.dram_bandwidth, format_number),
         cell(row.load_efficiency, format_percent), cell(row.occupancy, format_percent),
         outcome(diagnosis)});
  }
  std::string text;
  for (const GpuSummary& gpu : variants.at(0).diagnosis.gpus)
    text += printable(describe(gpu)) + "\n\n";
  text += lay_out(table);
  for (const auto& [name, diagnosis] : variants) {
    for (const Finding& finding : diagnosis.findings) {
      if (finding.verification) text += wrap("tested: ", name + ": " + finding.verification->text);
    }
  }
  for (const Gap& gap : gaps_of(variants)) text += wrap("not checked: ", gap.what);
  return text;
}

std::string gallery_json(const std::vector<VariantDiagnosis>& variants) {
  Json list = Json::array();
  for (const auto& [name, diagnosis] : variants) {
    Json entry{{"name", name}, {"kernels", Json::array()}, {"findings", Json::array()}};
    for (const KernelRow& row : diagnosis.kernels)
      entry["kernels"].push_back(to_json(row, diagnosis.recording));
    for (const Finding& finding : diagnosis.findings)
      entry["findings"].push_back(to_json(finding, diagnosis.recording));
    list.push_back(entry);
  }
  return serialize(
      {{"schema", kJsonSchema}, {"variants", list}, {"not_checked", to_json(gaps_of(variants))}});
}

}  // namespace bwprobe::reports
