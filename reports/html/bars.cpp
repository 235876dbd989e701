#include "reports/html/bars.h"

#include "text/units.h"

namespace bwprobe::reports::html {
namespace {

const char* tone_of(Verdict verdict) {
  if (verdict == Verdict::kAtCeiling || verdict == Verdict::kNearCeiling) return "good";
  return verdict == Verdict::kSlow || verdict == Verdict::kSlowUnexplained ? "warning" : "plain";
}

}  // namespace

Markup bar(const Markup& label, double share, std::string_view tone, const Markup& value) {
  return markup(
      "<div class='bar {}'><div>{}</div><svg aria-hidden='true'><rect class='rest' width='100%'/>"
      "<rect width='{:.2f}%'/></svg><div>{}</div></div>\n",
      tone, label, share > 0 ? 100 * std::clamp(share, 0.003, 1.0) : 0, value);
}

Markup time_bars(const LabelledTime& first, const LabelledTime& second) {
  const double longest = std::max({first.time, second.time, 1.0});
  Markup bars;
  for (const auto& [label, time, tone] : {first, second})
    bars += bar(markup("{}", label), time / longest, tone, markup("<b>{}</b>", format_time(time)));
  return markup("<div class='times'>\n{}</div>\n", bars);
}

Markup ceiling_bar(const Markup& label, const KernelRow& row, std::string_view tone) {
  const std::optional<double> share = row.share_of_ceiling();
  const Markup reach =
      share ? markup("<b>{}{}</b> {} of {}", row.is_derived ? "~" : "", format_percent(*share),
                     format_number(*row.bandwidth), format_bandwidth(*row.ceiling))
            : markup("bandwidth unknown");
  return markup("<div class='ceiling'>{}</div>",
                bar(label, share.value_or(0), tone.empty() ? tone_of(row.verdict) : tone,
                    markup("{}<small>{}</small>", reach, row.verdict_text)));
}

}  // namespace bwprobe::reports::html
