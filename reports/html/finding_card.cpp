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

}  // namespace

Markup place(const Location& location, const Recording& recording, const std::string& link_base) {
  const Markup text = markup("<code>{}</code>", describe(location, recording));
  const std::optional<std::string> link = link_to(location, recording, link_base);
  return link ? markup("<a href='{}'>{}</a>", *link, text) : text;
}

Markup finding_card(const Finding& finding, const Recording& recording,
                    const std::string& link_base, const CardExtras& extras) {
  Markup body;
  if (!finding.ignore_reason.empty())
    body += markup("<p><b>Ignored:</b> {}</p>\n", finding.ignore_reason);
  if (finding.location) {
    body += markup("<p class='source'>{} <code>{}</code></p>\n",
                   place(*finding.location, recording, link_base), finding.location->text);
  }
  for (const std::string& sentence : finding.evidence) body += markup("<p>{}</p>\n", sentence);
  if (finding.picture) {
    body += warp_maps("As measured", *finding.picture, "What the fix aims at, not measured",
                      packed(*finding.picture));
  }
  body += extras.figure;
  body += markup("<p class='fix'><b>Fix:</b> {}</p>\n", finding.fix);
  if (finding.gain) {
    body += time_bars({"now", finding.gain->before, level_of(finding)},
                      {"fixed, estimated", finding.gain->after, "good"});
  }
  if (finding.verification)
    body += markup("<p><b>Tested:</b> {}</p>\n", finding.verification->text);
  if (const auto commands = check_commands(finding, recording); !commands.empty()) {
    body += markup("<p><b>To check an edit:</b><br><code>{}</code><br><code>{}</code></p>\n",
                   commands[0], commands[1]);
  }
  body += extras.links;
  body += markup("<p class='aside'>{} {}See <code>bwprobe explain {}</code></p>\n",
                 finding.gain ? meaning_of(*finding.gain) : "",
                 finding.range.empty() ? "" : "In " + finding.range + ". ", finding.id);
  const Markup gain = finding.gain ? markup(" <span class='gain'>about {}</span>",
                                            format_factor(finding.gain->factor()))
                                   : Markup{};
  Markup attributes = extras.anchor.empty() ? Markup{} : markup(" id='{}'", extras.anchor);
  if (extras.is_open && !finding.is_ignored) attributes += markup(" open");
  return markup(
      "<details class='card {0}'{1}><summary><span class='badge'>{0}</span> <b>{2}</b>{3}"
      "</summary>\n{4}</details>\n",
      level_of(finding), attributes, title_of(finding), gain, body);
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
