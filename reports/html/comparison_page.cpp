#include "reports/comparison_text.h"
#include "reports/html.h"
#include "reports/html/bars.h"
#include "reports/html/finding_card.h"
#include "reports/html/warp_map.h"
#include "reports/replay_report.h"

namespace bwprobe::reports {
namespace html {
namespace {

const char* tone_of(Trend trend) {
  return trend == Trend::kSlower ? "warning" : trend == Trend::kFaster ? "good" : "plain";
}

// The level of the worst new finding; without one, good if a finding was fixed; else the step's.
const char* tone_of(const Comparison& comparison) {
  if (comparison.replay && !comparison.replay->has_same_output()) return "error";
  for (const auto& [finding, status, _] : comparison.findings) {
    if (finding.is_ignored) continue;
    if (status == Status::kNew) return level_of(finding);
    if (status == Status::kFixed && comparison.warnings.empty()) return "good";
  }
  return comparison.step && comparison.warnings.empty() ? tone_of(comparison.step->trend) : "plain";
}

Markup verdict(const Comparison& comparison) {
  Markup header = markup(
      "<header class='{}'><h1 class='sentence'>{}</h1>\n<p><b>{}</b></p>\n"
      "<p class='aside'>before: <code>{}</code><br>after: <code>{}</code></p></header>\n",
      tone_of(comparison), comparison.headline, summarize(comparison), comparison.before.label,
      comparison.after.label);
  for (const std::string& sentence : details_of(comparison))
    header += markup("<p>{}</p>\n", sentence);
  for (const std::string& warning : comparison.warnings)
    header +=
        markup("<p class='card warning'><span class='badge'>caution</span> {}</p>\n", warning);
  return header;
}

Markup kernel_card(const KernelChange& change) {
  const KernelRow& before = *change.before;
  const KernelRow& after = *change.after;
  const Markup maps =
      before.picture && after.picture && *before.picture != *after.picture
          ? warp_maps("Before, as measured", *before.picture, "After, as measured", *after.picture)
          : Markup{};
  return markup("<div class='card'><h3><code>{}</code></h3>\n{}{}{}{}{}</div>\n", name_of(change),
                time_bars({"a launch, before", before.time, "plain"},
                          {"a launch, after", after.time, tone_of(change.trend)}),
                ceiling_bar(markup("of its ceiling, before"), before),
                ceiling_bar(markup("of its ceiling, after"), after), maps,
                table(metric_table(change)));
}

Markup findings(const Comparison& comparison, Status status, const std::string& link_base) {
  Markup cards;
  std::size_t count = 0;
  for (const FindingChange& change : comparison.findings) {
    if (change.status != status || ++count > kMostFindings) continue;
    cards += finding_card(change.finding, recording_of(change, comparison),
                          change.is_from_before() ? "" : link_base,
                          {.is_open = status == Status::kNew && count <= kOpenFindings,
                           .fate = change.is_from_before() ? name_of(status) : "",
                           .tone = status == Status::kFixed ? "good" : "plain"});
  }
  return section(fmt::format("Findings: {}", name_of(status)),
                 cards + left_out(count, kMostFindings, "finding", "json"));
}

}  // namespace
}  // namespace html

std::string html_comparison(const Comparison& comparison, const std::string& link_base) {
  using html::section;
  html::Markup details;
  for (const KernelChange* change : kernels_in_detail(comparison))
    details += html::kernel_card(*change);
  const auto findings = [&](Status status) {
    return html::findings(comparison, status, link_base);
  };
  html::Markup body = html::verdict(comparison);
  if (const Table table = candidate_table(comparison); !table.rows.empty())
    body += section("Candidates", html::table(table));
  if (comparison.step) {
    body += section(
        fmt::format("The {}", comparison.step->noun()),
        html::table(step_table(*comparison.step)) + html::table(part_table(*comparison.step)));
  }
  body += findings(Status::kNew) + findings(Status::kFixed) +
          section("Kernels", html::table(kernel_table(comparison)) + details) +
          section("Where the time moved",
                  comparison.replay ? html::Markup{} : html::table(time_table(comparison))) +
          findings(Status::kUnchanged) + findings(Status::kNotRechecked) +
          section("Not checked", html::gap_list(gaps_of(comparison)));
  const std::string title = fmt::format("{} against {}: {}", comparison.after.label,
                                        comparison.before.label, summarize(comparison));
  return html::page(title, body).source;
}

}  // namespace bwprobe::reports
