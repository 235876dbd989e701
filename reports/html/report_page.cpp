#include "reports/html.h"
#include "reports/html/account.h"
#include "reports/html/bars.h"
#include "reports/html/byte_flow.h"
#include "reports/html/finding_card.h"
#include "reports/html/kernel_list.h"
#include "reports/html/timeline.h"
#include "text/names.h"
#include "text/units.h"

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
  return markup(
      "<header class='{}'><h1>{}</h1>\n<p>{}</p>\n<p><b>Fix:</b> {} {}</p>\n<p "
      "class='aside'>{}</p></header>\n",
      level_of(*first), title_of(*first), facts, first->fix, link_to_card(*first, diagnosis, "Why"),
      about);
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
  const std::vector<const Finding*> planned = planned_findings(diagnosis);
  if (planned.empty()) return {};
  const double now = std::max(diagnosis.step->time, 1.0);
  Markup bars = bar(markup("A step now"), 1, "plain", markup("<b>{}</b>", format_time(now)));
  for (const Finding* finding : planned) {
    const Gain& gain = *finding->step_gain;
    bars += bar(
        markup("{}<small>{}</small>", mention(*finding, diagnosis),
               short_place(finding->location.value_or(Location{}))),
        gain.after / now, "good",
        markup("<b>{}</b> if fixed: {}", format_time(gain.after), format_factor(gain.factor())));
  }
  return markup("<div class='plan'>{}</div><p class='aside'>{}</p>\n", bars,
                plan_table(diagnosis).footnote);
}

Markup slow_steps(const Diagnosis& diagnosis) {
  Markup tables;
  for (const auto& [heading, rows, is_of_slow_steps] : elapsed_sections(diagnosis)) {
    if (is_of_slow_steps) tables += markup("<p>{}:</p>\n", heading) + table(rows);
  }
  return tables;
}

// Several timers may have one kind of fault.
const Finding* finding_on(const CheckedNumber& number, const Diagnosis& diagnosis) {
  const Finding* found = nullptr;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.id != number.finding_id) continue;
    if (finding.location == number.location) return &finding;
    if (found == nullptr) found = &finding;
  }
  return found;
}

Markup numbers(const Diagnosis& diagnosis) {
  const Table rows = number_table(diagnosis, kMostNumbers);
  std::vector<RowMark> marks;
  for (const CheckedNumber* number : shown_numbers(diagnosis, kMostNumbers)) {
    const std::string& verdict = rows.rows[marks.size()].back();
    RowMark& mark = marks.emplace_back();
    if (number->is_correct) continue;
    const Finding* finding = finding_on(*number, diagnosis);
    const bool is_false =
        finding != nullptr && finding->is_certain && finding->severity > Severity::kNote;
    mark = {is_false ? "marked error" : "marked plain",
            markup("<span class='badge'>{}</span> {}", is_false ? "false" : "in doubt",
                   finding != nullptr ? link_to_card(*finding, diagnosis, verdict)
                                      : markup("{}", verdict))};
  }
  return table(rows, "", marks);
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
        {i < kOpenFindings, anchor_of(finding, diagnosis), close_up, kernels.links_from(finding)});
  }
  return cards + left_out(diagnosis.findings.size(), kMostFindings, "finding", "json");
}

}  // namespace
}  // namespace html

std::string html_report(const Diagnosis& diagnosis, const std::vector<Chart>& charts,
                        const std::string& link_base) {
  using html::section;
  const html::KernelList kernels(diagnosis);
  const html::Timelines timelines(diagnosis, charts, kernels);
  const html::Markup body =
      html::verdict(diagnosis, link_base) + section("The plan", html::plan(diagnosis)) +
      section("Where the time goes",
              html::account(diagnosis, kernels, link_base) + html::slow_steps(diagnosis)) +
      section("Findings", html::findings(diagnosis, timelines, kernels, link_base)) +
      section("Your numbers, checked", html::numbers(diagnosis)) +
      section("The step", html::step(diagnosis)) +
      section("Products, convolutions and attention", html::table(operation_table(diagnosis))) +
      section("Kernels, by the time that they lose", kernels.rows()) +
      section("Timeline", timelines.overview() + html::markup("<p class='aside'>In all: {}.</p>\n",
                                                              describe(diagnosis.time))) +
      section("Not checked", html::gap_list(diagnosis.gaps));
  return html::page(html::title_of_page(diagnosis), body).source;
}

}  // namespace bwprobe::reports
