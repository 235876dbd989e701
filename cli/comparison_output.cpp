#include "cli/comparison_output.h"

#include "cli/output.h"
#include "reports/html.h"
#include "reports/report.h"

namespace bwprobe::cli {
namespace {

std::string render(const Comparison& comparison, const std::string& format,
                   const Options& options) {
  if (format == "json") return reports::json_report(comparison);
  if (format == "sarif") return reports::sarif_report(comparison);
  if (format == "html") return reports::html_comparison(comparison, link_base_of(options));
  if (format == "markdown") return reports::markdown_report(comparison, link_base_of(options));
  return reports::terminal_report(
      comparison, wants_colour(options), terminal_width(options),
      options.source ? reports::Detail::kSources : reports::Detail::kUsual);
}

}  // namespace

int deliver_comparison(const Comparison& comparison, const std::string& format, const Gate& gate,
                       const Options& options) {
  deliver(options, render(comparison, format, options));
  std::vector<Finding> all;
  std::vector<Finding> news;
  for (const FindingChange& change : comparison.findings) {
    all.push_back(change.finding);
    if (change.status == Status::kNew) news.push_back(change.finding);
  }
  // A replay has one kernel, and the repository's ignores are for all.
  if (!comparison.replay) gate.mention_unused(all);
  return gate.status_for(comparison.after.diagnosis, news, comparison.why_unjudged);
}

}  // namespace bwprobe::cli
