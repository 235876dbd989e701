#include "reports/html/finding_card.h"

#include "reports/html/bars.h"
#include "reports/html/warp_map.h"
#include "reports/links.h"
#include "text/units.h"

namespace bwprobe::reports::html {
namespace {

const char* meaning_of(const Gain& gain) {
  if (gain.of == Gain::Of::kLaunch) return "These are the times of one launch.";
  if (gain.of == Gain::Of::kStep) return "These are the times of one step.";
  return "These are the times of the loop or timed part that has this fault, less what tracing "
         "added, "
         "so a time that the program printed can differ.";
}

Markup checks_of(const Finding& finding, const Recording& recording) {
  Markup checks;
  if (finding.verification)
    checks += markup("<p><b>Tested:</b> {}</p>\n", finding.verification->text);
  Markup commands;
  for (const std::string& command : check_commands(finding, recording))
    commands += markup("<br><code>{}</code>", command);
  return commands.empty() ? checks
                          : checks + markup("<p><b>To check an edit:</b>{}</p>\n", commands);
}

}  // namespace

Markup place(const Location& location, const Recording& recording, const std::string& link_base) {
  const Markup text = markup("<code>{}</code>", describe(location, recording));
  const std::optional<std::string> link = link_to(location, recording, link_base);
  return link ? markup("<a href='{}'>{}</a>", *link, text) : text;
}

std::string anchor_of(const Finding& finding, const Diagnosis& diagnosis) {
  const std::size_t index = &finding - diagnosis.findings.data();
  return index < kMostFindings ? fmt::format("finding-{}", index + 1) : "";
}

Markup link_to_card(const Finding& finding, const Diagnosis& diagnosis, std::string_view text) {
  const std::string anchor = anchor_of(finding, diagnosis);
  return anchor.empty() ? markup("{}", text) : markup("<a href='#{}'>{}</a>", anchor, text);
}

Markup mention(const Finding& finding, const Diagnosis& diagnosis) {
  return markup("<span class='badge {0}'>{0}</span> {1}", level_of(finding),
                link_to_card(finding, diagnosis, title_of(finding)));
}

Markup finding_card(const Finding& finding, const Recording& recording,
                    const std::string& link_base, const CardExtras& extras) {
  const bool is_past = !extras.fate.empty();
  Markup body;
  if (is_past)
    body +=
        markup("<p class='aside'>This describes the earlier run, in which its level was {}.</p>\n",
               level_of(finding));
  if (!finding.ignore_reason.empty())
    body += markup("<p><b>Ignored:</b> {}</p>\n", finding.ignore_reason);
  if (finding.location) {
    body += markup("<p class='source'>{} <code>{}</code></p>\n",
                   place(*finding.location, recording, link_base), finding.location->text);
  }
  for (const std::string& sentence : finding.evidence) body += markup("<p>{}</p>\n", sentence);
  body +=
      markup("<p class='fix'><b>{}:</b> {}</p>\n", is_past ? "The advice was" : "Fix", finding.fix);
  if (finding.gain) {
    body += time_bars(
        {is_past ? "before" : "now", finding.gain->before, is_past ? "plain" : level_of(finding)},
        {"fixed, estimated", finding.gain->after, "good"});
  }
  if (finding.picture) {
    body += warp_maps("As measured", *finding.picture, "What the fix aims at, not measured",
                      packed(*finding.picture));
  }
  body += extras.figure;
  if (!is_past) body += checks_of(finding, recording);
  body += extras.links;
  body += markup("<p class='aside'>{} {}See <code>bwprobe explain {}</code></p>\n",
                 finding.gain ? meaning_of(*finding.gain) : "",
                 finding.range.empty() ? "" : "In " + finding.range + ". ", finding.id);
  const Markup gain = finding.gain && !is_past ? markup(" <span class='gain'>about {}</span>",
                                                        format_factor(finding.gain->factor()))
                                               : Markup{};
  Markup attributes = extras.anchor.empty() ? Markup{} : markup(" id='{}'", extras.anchor);
  if (extras.is_open && !finding.is_ignored) attributes += markup(" open");
  return markup(
      "<details class='card {}'{}><summary><span class='badge'>{}</span> <b>{}</b>{}"
      "</summary>\n{}</details>\n",
      is_past ? extras.tone : level_of(finding), attributes,
      is_past ? extras.fate : level_of(finding), title_of(finding), gain, body);
}

Markup gap_list(const std::vector<Gap>& gaps) {
  Markup list;
  for (std::size_t i = 0; i < std::min(gaps.size(), kMostFindings); ++i) {
    list +=
        markup("<p>{}{}</p>\n", describe(gaps[i]),
               gaps[i].remedy.empty() ? Markup{} : markup("<br><b>Fix:</b> {}", gaps[i].remedy));
  }
  return list + left_out(gaps.size(), kMostFindings, "gap", "json");
}

}  // namespace bwprobe::reports::html
