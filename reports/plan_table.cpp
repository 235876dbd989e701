#include <fmt/format.h>

#include "reports/text.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe::reports {

namespace {

constexpr double kLeastGainInPlan = 1.01;
constexpr std::size_t kMostRowsOfPlan = 6;

bool shortens_step(const Finding& finding) {
  return finding.step_gain && !finding.is_ignored &&
         finding.step_gain->factor() >= kLeastGainInPlan;
}

}  // namespace

std::vector<const Finding*> planned_findings(const Diagnosis& diagnosis) {
  std::vector<const Finding*> planned;
  if (!leads_with_step(diagnosis)) return planned;
  for (const Finding& finding : diagnosis.findings) {
    if (shortens_step(finding) && planned.size() < kMostRowsOfPlan) planned.push_back(&finding);
  }
  return planned;
}

Table plan_table(const Diagnosis& diagnosis) {
  constexpr std::size_t kLongestTitle = 60;
  Table table{{{"gain"}, {"step"}, {"level", false}, {"finding", false}, {"where", false}}};
  for (const Finding* finding : planned_findings(diagnosis)) {
    table.rows.push_back({format_factor(finding->step_gain->factor()),
                          format_time(finding->step_gain->after), name_of(finding->severity),
                          cut_to(kLongestTitle, title_of(*finding)),
                          short_place(finding->location.value_or(Location{}))});
  }
  if (table.rows.empty()) return table;
  const std::size_t all = std::ranges::count_if(diagnosis.findings, shortens_step);
  if (all > 1)
    table.footnote =
        "Each gain is for that fix alone. They overlap, so make one and diagnose again.";
  if (all > kMostRowsOfPlan)
    table.footnote += fmt::format(" {} more gain less.", all - kMostRowsOfPlan);
  return table;
}

std::string heading_of_plan(const Diagnosis& diagnosis) {
  return fmt::format("The plan, for a step of {}", format_time(diagnosis.step.value().time));
}

}  // namespace bwprobe::reports
