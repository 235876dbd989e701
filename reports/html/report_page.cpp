#include "reports/html.h"
#include "reports/html/bars.h"
#include "reports/html/finding_card.h"
#include "reports/html/timeline.h"

namespace bwprobe::reports {
namespace html {
namespace {

constexpr std::size_t kMostCloseUps = 10;

Markup verdict(const Diagnosis& diagnosis, const std::string& link_base) {
  const auto first = std::ranges::find(diagnosis.findings, false, &Finding::is_ignored);
  Markup about = markup("<code>{}</code>", command_line(diagnosis.recording));
  for (const GpuSummary& gpu : diagnosis.gpus) about += markup("<br>{}", describe(gpu));
  if (first == diagnosis.findings.end()) {
    return markup("<header class='{}'><h1>{}</h1>\n<p class='aside'>{}</p></header>\n",
                  is_otherwise_clean(diagnosis) ? "good" : "plain", summarize(diagnosis), about);
  }
  Markup facts = markup("<b>{}</b>", summarize(diagnosis));
  if (first->location)
    facts += markup(" &middot; {}", place(*first->location, diagnosis.recording, link_base));
  if (first->gain) facts += markup(" &middot; to gain: {}", describe(*first->gain));
  return markup("<header class='{}'><h1>{}</h1>\n<p>{}</p>\n<p class='aside'>{}</p></header>\n",
                level_of(*first), title_of(*first), facts, about);
}

Markup step(const Diagnosis& diagnosis) {
  if (!leads_with_step(diagnosis)) return {};
  return markup("<p>{}</p>\n", describe(*diagnosis.step)) + table(step_table(diagnosis));
}

Markup findings(const Diagnosis& diagnosis, const Timelines& timelines,
                const std::string& link_base) {
  Markup cards;
  std::size_t close_ups = 0;
  for (std::size_t i = 0; i < std::min(diagnosis.findings.size(), kMostFindings); ++i) {
    const Finding& finding = diagnosis.findings[i];
    const Markup close_up = close_ups < kMostCloseUps ? timelines.close_up(finding) : Markup{};
    if (!close_up.empty()) ++close_ups;
    cards += finding_card(finding, diagnosis.recording, link_base, i < kOpenFindings, close_up);
  }
  return cards + left_out(diagnosis.findings.size(), kMostFindings, "finding", "json");
}

}  // namespace
}  // namespace html

std::string html_report(const Diagnosis& diagnosis, const std::vector<Chart>& charts,
                        const std::string& link_base) {
  using html::section;
  const html::Timelines timelines(diagnosis, charts);
  const html::Markup body =
      html::verdict(diagnosis, link_base) + section("The step", html::step(diagnosis)) +
      section("Kernels against their ceilings", html::ceiling_chart(diagnosis.kernels)) +
      section("Findings", html::findings(diagnosis, timelines, link_base)) +
      section("Your numbers, checked", html::table(number_table(diagnosis))) +
      section("Timeline", timelines.overview() + html::markup("<p class='aside'>In all: {}.</p>\n",
                                                              describe(diagnosis.time))) +
      section("Kernels in figures", html::table(kernel_table(diagnosis))) +
      section("Not checked", html::gap_list(diagnosis.gaps));
  return html::page(summarize(diagnosis), body).source;
}

}  // namespace bwprobe::reports
