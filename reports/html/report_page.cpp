#include "reports/html.h"
#include "reports/html/byte_flow.h"
#include "reports/html/finding_card.h"
#include "reports/html/kernel_list.h"
#include "reports/html/timeline.h"
#include "text/names.h"

namespace bwprobe::reports {
namespace html {
namespace {

constexpr std::size_t kMostCloseUps = 10;
constexpr std::size_t kMostNumbers = 500;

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

// Tells the tabs of several reports apart.
std::string title_of_page(const Diagnosis& diagnosis) {
  const std::vector<std::string>& command = diagnosis.recording.command;
  std::string title = program_name(command);
  if (command.size() > 1 && base_name(command.back()) != title)
    title += ' ' + base_name(command.back());
  const auto first = std::ranges::find(diagnosis.findings, false, &Finding::is_ignored);
  return fmt::format("{}: {}", title,
                     first == diagnosis.findings.end() ? summarize(diagnosis) : title_of(*first));
}

Markup step(const Diagnosis& diagnosis) {
  if (!diagnosis.step) return {};
  const StepAccount& account = *diagnosis.step;
  if (!leads_with_step(diagnosis) && account.sum_of(&StepRow::avoidable_time) <= 0) return {};
  return markup("<p>{}</p>\n", describe(account)) + table(step_table(diagnosis)) +
         byte_flow(account, diagnosis.recording);
}

Markup plan(const Diagnosis& diagnosis) {
  const Table rows = plan_table(diagnosis);
  return rows.rows.empty() ? Markup{}
                           : markup("<p>{}:</p>\n", heading_of_plan(diagnosis)) + table(rows);
}

Markup elapsed(const Diagnosis& diagnosis) {
  Markup tables;
  for (const auto& [heading, rows] : elapsed_sections(diagnosis))
    tables += markup("<p>{}:</p>\n", heading) + table(rows);
  return tables;
}

Markup findings(const Diagnosis& diagnosis, const Timelines& timelines, const KernelList& kernels,
                const std::string& link_base) {
  Markup cards;
  std::size_t close_ups = 0;
  for (std::size_t i = 0; i < std::min(diagnosis.findings.size(), kMostFindings); ++i) {
    const Finding& finding = diagnosis.findings[i];
    const Markup close_up = close_ups < kMostCloseUps ? timelines.close_up(finding) : Markup{};
    if (!close_up.empty()) ++close_ups;
    cards += finding_card(
        finding, diagnosis.recording, link_base,
        {i < kOpenFindings, KernelList::anchor_of_finding(i), close_up, kernels.links_from(i)});
  }
  return cards + left_out(diagnosis.findings.size(), kMostFindings, "finding", "json");
}

}  // namespace
}  // namespace html

std::string html_report(const Diagnosis& diagnosis, const std::vector<Chart>& charts,
                        const std::string& link_base) {
  using html::section;
  const html::Timelines timelines(diagnosis, charts);
  const html::KernelList kernels(diagnosis);
  const html::Markup body =
      html::verdict(diagnosis, link_base) + section("The plan", html::plan(diagnosis)) +
      section("While no kernel runs", html::elapsed(diagnosis)) +
      section("The step", html::step(diagnosis)) +
      section("Products, convolutions and attention", html::table(operation_table(diagnosis))) +
      section("Kernels, by the time that they lose", kernels.rows()) +
      section("Findings", html::findings(diagnosis, timelines, kernels, link_base)) +
      section("Your numbers, checked", html::table(number_table(diagnosis, html::kMostNumbers))) +
      section("Timeline", timelines.overview() + html::markup("<p class='aside'>In all: {}.</p>\n",
                                                              describe(diagnosis.time))) +
      section("Not checked", html::gap_list(diagnosis.gaps));
  return html::page(html::title_of_page(diagnosis), body).source;
}

}  // namespace bwprobe::reports
