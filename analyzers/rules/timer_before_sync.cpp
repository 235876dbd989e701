#include "analyzers/rules/open_spans.h"

namespace bwprobe::rules {

std::vector<Lead> timer_before_sync(const Scope& scope) {
  std::vector<Lead> leads;
  for (const OpenSpan& span : faulty_open_spans(scope, false)) {
    const bool is_one = span.facts->missed_launches + span.facts->missed_copies == 1;
    Lead& lead = leads.emplace_back(
        describe_open_span(span, "timer stopped before sync",
                           is_one ? "and nothing waited for it" : "and nothing waited for them"));
    const bool is_python = lead.finding.location && lead.finding.location->file.ends_with(".py");
    lead.finding.fix = is_python ? "synchronize before reading the clock: "
                                   "torch.cuda.synchronize(), or your framework's like."
                                 : "call cudaDeviceSynchronize() before reading the clock.";
  }
  return leads;
}

}  // namespace bwprobe::rules
