#include "cli/gate.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analyzers/analysis.h"
#include "capture/error.h"
#include "cli/commands.h"
#include "cli/spelling.h"
#include "reports/layout.h"

namespace bwprobe::cli {

void require_finding_id(const std::string& id) {
  std::vector<std::string> ids = finding_ids();
  if (std::ranges::count(ids, id) > 0) return;
  const std::optional<std::string> meant = likely_meant(id, ids);
  std::erase_if(ids, [&](const std::string& known) {
    return id.empty() ||
           (known.find(id) == std::string::npos && !id.starts_with(known) && known != meant);
  });
  throw InputError(fmt::format("there is no finding {}; {}", id,
                               ids.empty()
                                   ? "`bwprobe explain` lists them"
                                   : fmt::format("did you mean {}?", fmt::join(ids, " or "))));
}

Gate::Gate(const Options& options) : accepted_(options.ignores_in_config) {
  for (const Severity severity : {Severity::kNote, Severity::kWarning, Severity::kError}) {
    if (options.fail_on == name_of(severity)) least_ = severity;
  }
  for (const std::string& given : options.ignore) {
    const std::size_t colon = given.find(':');
    // An unset shell variable must not turn one kernel into all of them.
    if (colon != std::string::npos && colon + 1 == given.size())
      throw InputError(fmt::format("--ignore {}: the kernel's name is missing", given));
    accepted_.push_back(
        {given.substr(0, colon), colon == std::string::npos ? "" : given.substr(colon + 1)});
    require_finding_id(accepted_.back().id);
  }
}

void Gate::mention_unused(const std::vector<Finding>& findings) const {
  for (const Accepted& one : accepted_) {
    if (std::ranges::any_of(findings, [&](const Finding& f) { return one.covers(f); })) continue;
    const std::string given = one.kernel.empty() ? one.id : one.id + ':' + one.kernel;
    fmt::print(stderr, "bwprobe: {} {} matches no finding\n",
               reports::printable(one.origin.empty() ? "--ignore" : one.origin + ": the ignore of"),
               reports::printable(given));
  }
}

int Gate::status_for(const Diagnosis& diagnosis, const std::vector<Finding>& findings,
                     const std::string& why_unjudged) const {
  const Recording& recording = diagnosis.recording;
  if (recording.failed()) throw RecordingError("the program " + describe_ending(recording));
  const bool trips = least_ && std::ranges::any_of(findings, [&](const Finding& finding) {
                       return trips_gate(finding, *least_);
                     });
  const std::string& why = why_unjudged.empty() ? diagnosis.why_unchecked : why_unjudged;
  if (least_ && !trips && !why.empty())
    throw RecordingError("--fail-on cannot pass what was not checked: " + why);
  return trips ? kGateTripped : kDiagnosed;
}

}  // namespace bwprobe::cli
