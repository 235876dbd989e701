#include <fmt/format.h>

#include "reports/text.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe::reports {

Table plan_table(const Diagnosis& diagnosis) {
  constexpr double kLeastGain = 1.01;
  constexpr std::size_t kMostRows = 6;
  constexpr std::size_t kLongestTitle = 60;
  Table table{{{"gain"}, {"step"}, {"level", false}, {"finding", false}, {"where", false}}};
  if (!leads_with_step(diagnosis)) return table;
  std::size_t all = 0;
  for (const Finding& finding : diagnosis.findings) {
    if (!finding.step_gain || finding.is_ignored || finding.step_gain->factor() < kLeastGain ||
        ++all > kMostRows)
      continue;
    table.rows.push_back({format_factor(finding.step_gain->factor()),
                          format_time(finding.step_gain->after), name_of(finding.severity),
                          cut_to(kLongestTitle, title_of(finding)),
                          short_place(finding.location.value_or(Location{}))});
  }
  if (all > 1)
    table.footnote =
        "Each gain is for that fix alone. They overlap, so make one and diagnose again.";
  if (all > kMostRows) table.footnote += fmt::format(" {} more gain less.", all - kMostRows);
  return table;
}

std::string heading_of_plan(const Diagnosis& diagnosis) {
  return fmt::format("The plan, for a step of {}", format_time(diagnosis.step.value().time));
}

}  // namespace bwprobe::reports
