#include "analyzers/rules/open_spans.h"

#include "analyzers/rules/wording.h"
#include "analyzers/timing/proof.h"

namespace bwprobe::rules {
namespace {

// A closed span that is longer than this times the work is timing something else as well.
constexpr double kAboutAsLong = 3;

using WorkKinds = std::pair<const Timeline*, std::set<std::uint64_t>>;

WorkKinds kinds_of(const SpanFacts& facts) { return {&facts.timeline(), facts.kinds}; }

// A copy that runs on behind kernels that were waited for is a background transfer.
bool misses_its_subject(const SpanFacts& facts) {
  return facts.missed_launches > 0 || (facts.is_open() && !facts.awaited_a_kernel);
}

// A function that runs on the host after the last launch may wake the timer's thread, as in JAX.
bool may_wait_for_host_function(const SpanFacts& facts) {
  const auto work = facts.window->spans.back()->work();
  const auto last_launch =
      std::find_if(work.rbegin(), work.rend(), [](const Work* one) { return one->is_launch(); });
  return std::any_of(work.rbegin(), last_launch,
                     [](const Work* one) { return one->call->kind == CallKind::kHostFunction; });
}

// The span does nothing but launch. The GPU may have kept up, but nothing made it.
bool is_right_by_luck(const SpanFacts& facts) {
  const double measured = facts.window->measured;
  return !facts.uses_events() && !facts.awaited_a_kernel && facts.missed_launches > 0 &&
         facts.launch_call_time >= 0.3 * measured && facts.missed_time >= 0.1 * measured &&
         !facts.may_have_waited() && !may_wait_for_host_function(facts);
}

// Unlike "dispatch" or "issue", these are no kernel's name.
bool names_launch_cost(const Figure& figure) {
  return figure.mentions({"enqueue time", "enqueue cost", "enqueue overhead", "to enqueue",
                          "to launch", "to submit", "submit time", "submission time",
                          "launch overhead", "launch latency", "launch cost", "cpu overhead",
                          "host overhead"}) &&
         !figure.mentions({"exclud", "includ", "with", "no ", "and ", "plus", "run ", "exec"});
}

// Launching kernels that do next to nothing is how launches are measured.
bool has_only_empty_kernels(const SpanFacts& facts) {
  return facts.transfer_time == 0 && std::ranges::all_of(facts.kernels, [&](const auto& entry) {
           const KernelProfile& kernel = facts.window->index->profiles()[entry.first];
           return kernel.time < kTooShortNs && (!kernel.traffic || kernel.traffic->touched() == 0 ||
                                                kernel.shape().grid.count() == 1);
         });
}

bool may_be_closed(const SpanFacts& facts) { return !facts.is_open() || facts.may_have_waited(); }

bool is_timed_properly(const Scope& scope, const SpanFacts& open) {
  return std::ranges::any_of(scope.timers, [&](const SpanFacts* other) {
    const double launches = static_cast<double>(other->window->launches) /
                            static_cast<double>(std::max<std::uint64_t>(open.window->launches, 1));
    return may_be_closed(*other) && &other->timeline() == &open.timeline() &&
           std::ranges::includes(other->kinds, open.kinds) &&
           other->window->series->strangeness <= open.window->series->strangeness &&
           other->window->measured <= kAboutAsLong * open.true_time * std::max(launches, 1.0);
  });
}

void add_unprinted(const Scope& scope, bool with_events, std::set<WorkKinds>& settled,
                   std::vector<OpenSpan>& found) {
  for (const SpanFacts* facts : scope.timers) {
    const Series& series = *facts->window->series;
    if (facts->uses_events() != with_events || series.strangeness > 0 || !facts->is_short() ||
        facts->awaited_a_kernel || settled.contains(kinds_of(*facts)) ||
        is_timed_properly(scope, *facts)) {
      continue;
    }
    const bool prints_a_result = scope.audit->has_untraced_result_after(facts->window->end) &&
                                 !has_only_empty_kernels(*facts);
    // Asking for the time between two events can mean nothing else; two clock reads can.
    found.push_back(
        {facts, {}, prints_a_result || with_events ? Severity::kWarning : Severity::kNote, false});
    settled.insert(kinds_of(*facts));
  }
}

}  // namespace

std::vector<OpenSpan> faulty_open_spans(const Scope& scope,
                                        const std::vector<const Claim*>& unexplained,
                                        bool with_events) {
  // A program that also prints a true time for the same work may know what its open span measures.
  std::set<WorkKinds> reported_properly;
  std::set<WorkKinds> settled;
  for (const Claim* claim : scope.claims) {
    if (claim->is_proven || claim->facts->is_open()) settled.insert(kinds_of(*claim->facts));
    if (claim->is_proven && may_be_closed(*claim->facts) && !claim->facts->is_cold() &&
        !claim->figure.mentions({"warm up", "warmup"}))
      reported_properly.insert(kinds_of(*claim->facts));
  }
  const auto is_faulty = [&](const Claim& claim) {
    const SpanFacts& facts = *claim.facts;
    return facts.uses_events() == with_events && misses_its_subject(facts) &&
           (reported_properly.contains(kinds_of(facts))
                ? claim.is_proven && facts.is_short() && !says_launch_cost(claim.figure) &&
                      !names_launch_cost(claim.figure)
                : facts.is_short() || is_right_by_luck(facts));
  };
  std::vector<OpenSpan> found;
  for (std::vector<const Claim*>& claims : claims_by_timer(unexplained, is_faulty)) {
    std::stable_partition(claims.begin(), claims.end(), [](const Claim* claim) {
      return claim->is_proven && claim->facts->is_short();
    });
    const Claim& first = *claims[0];
    if (reported_properly.contains(kinds_of(*first.facts))) {
      found.push_back({first.facts, claims, Severity::kNote, false});
      continue;
    }
    if (is_doubtful(first) && !has_telling_digits(first) && is_timed_properly(scope, *first.facts))
      continue;
    if (!first.is_proven && !first.facts->is_short()) continue;
    found.push_back(
        {first.facts, claims,
         first.is_proven && first.facts->is_short() ? Severity::kError : Severity::kWarning,
         first.is_proven});
  }
  add_unprinted(scope, with_events, settled, found);
  return found;
}

Lead describe_open_span(const OpenSpan& span, std::string title, std::string_view reason) {
  const SpanFacts& facts = *span.facts;
  Lead lead{about_span(facts, std::move(title))};
  Finding& finding = lead.finding;
  finding.severity = span.severity;
  finding.is_certain = span.is_certain;
  finding.measurements = {{"span_seconds", facts.window->measured / 1e9},
                          {"work_seconds", facts.time_alone / 1e9}};

  // Tracing stretches the launches' own times a little.
  const double missed_time = std::min(facts.missed_time, facts.time_alone);
  const std::string work = fmt::format(
      "The {} in {} took {}, {}.",
      facts.missed_launches > 0 ? format_count(facts.missed_launches, "launch")
                                : format_count(facts.missed_copies, "copy"),
      facts.window->spans.size() > 1 ? fmt::format("those {} spans", facts.window->spans.size())
                                     : "that span",
      format_time(missed_time), reason);
  if (span.claims.empty()) {
    finding.evidence = {
        fmt::format("The program measures {} here. {}", format_time(facts.window->measured), work),
        "No printed figure could be traced to this span, so it may not be meant as a timer."};
    // Then waiting would hardly change it.
    if (facts.window->measured > facts.time_alone) finding.severity = Severity::kNote;
    return lead;
  }
  for (const Claim* claim : span.claims) {
    if (claim->facts->is_short())
      lead.corrections.push_back({claim, claim->true_value(claim->facts->time_alone)});
  }
  const Claim& claim = *span.claims[0];
  const std::optional<double> truth = claim.true_value(facts.time_alone);
  finding.evidence = {quoted_figure(claim) + " " + work};
  if (!facts.is_short()) {
    finding.evidence.emplace_back(
        "The GPU happened to keep up in this run; with more work it will not.");
  } else if (truth && *truth == claim.printed_for(facts.time_alone)) {
    finding.evidence.push_back(
        fmt::format("Had it waited, the figure would be {}.", value_of(claim, *truth)));
  } else {
    finding.evidence.push_back(
        fmt::format("Had it waited, the span would be {} as long.",
                    format_factor(facts.true_time / facts.window->measured)));
  }
  const double unit = claim.is_bandwidth() ? 1 : 1e9;
  finding.measurements[claim.is_bandwidth() ? "printed_gb_per_s" : "printed_seconds"] =
      claim.printed() / unit;
  if (truth)
    finding.measurements[claim.is_bandwidth() ? "true_gb_per_s" : "true_seconds"] = *truth / unit;
  if (std::ranges::all_of(span.claims, names_launch_cost, &Claim::figure)) {
    doubt_for_label(lead, Severity::kNote);
  } else if (std::ranges::all_of(span.claims, says_launch_cost, &Claim::figure)) {
    doubt_for_label(lead, has_only_empty_kernels(facts) ? Severity::kNote : Severity::kWarning);
  }
  return lead;
}

}  // namespace bwprobe::rules
