#include "analyzers/rules/frameworks.h"
#include "analyzers/rules/open_spans.h"
#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

constexpr double kLargeBacklog = 0.25;
// The first of a loop's spans may well wait for the set-up. So many are meant to stand for all.
constexpr std::size_t kFewestSpansOfALoop = 3;

// cudaEventElapsedTime does not wait. Asking again until it answers is polling, and is fine.
void add_early_queries(const Scope& scope, const Timeline& timeline, std::vector<Lead>& leads) {
  std::map<std::uint64_t, const Call*> unanswered;  // By stop event.
  std::map<std::uint32_t, const Call*> faulty;      // By site.
  for (const Call& call : timeline.process->calls) {
    if (call.kind == CallKind::kEventNotReady) unanswered.emplace(call.other, &call);
    if (call.kind == CallKind::kEventElapsed) unanswered.erase(call.other);
    if (call.kind != CallKind::kEventRecord) continue;
    if (const auto entry = unanswered.extract(call.object))
      faulty.emplace(entry.mapped()->site, entry.mapped());
  }
  for (const auto& entry : unanswered) faulty.emplace(entry.second->site, entry.second);
  if (faulty.empty()) return;
  std::set<const KernelShape*> selected;
  for (const KernelProfile* kernel : scope.kernels) selected.insert(&kernel->shape());
  const auto is_selected = [&](const KernelRun& run) {
    return selected.contains(&timeline.process->shapes[run.shape]);
  };
  for (const auto& [site, call] : faulty) {
    const auto next = std::ranges::upper_bound(timeline.work, call->start, {},
                                               [](const Work& w) { return w.call->start; });
    if (next == timeline.work.begin() || !scope.covers(timeline, std::prev(next)->range)) continue;
    if (scope.selection->is_kernel &&
        std::ranges::none_of(std::prev(next)->kernels(*timeline.process), is_selected))
      continue;
    leads.push_back({{.severity = Severity::kError,
                      .title = "elapsed time read before sync",
                      .location = timeline.location_of(site),
                      .evidence = {"The stop event had not happened yet, so cudaEventElapsedTime "
                                   "failed with cudaErrorNotReady and gave no time."},
                      .fix = "call cudaEventSynchronize() on the stop event first."}});
  }
}

// The same fault at the other end: earlier work is still running when the timer starts.
void add_early_starts(const Unclaimed& unclaimed, std::vector<Lead>& leads) {
  const auto starts_early = [](const Claim& claim) {
    const SpanFacts& facts = *claim.facts;
    return claim.is_proven && !facts.is_open() &&
           facts.backlog > kLargeBacklog * facts.window->measured &&
           facts.window->series->strangeness == 0 &&
           (facts.window->series->spans.size() == facts.window->spans.size() ||
            facts.window->spans.size() >= kFewestSpansOfALoop);
  };
  for (const std::vector<const Claim*>& claims : claims_by_timer(unclaimed.claims, starts_early)) {
    const SpanFacts& facts = *claims[0]->facts;
    Lead& lead = leads.emplace_back(Lead{about_span(facts, "timer started before sync")});
    lead.finding.location = facts.start_location();
    lead.finding.evidence = {fmt::format(
        "{} {} of that span ({}) went on waiting for work from before it began.",
        quoted_figure(*claims[0]), format_percent(facts.backlog / facts.window->measured),
        format_time(facts.backlog))};
    lead.finding.fix = "synchronize before starting the timer, too.";
    for (const Claim* claim : claims) {
      lead.corrections.push_back({claim, claim->true_value(claim->facts->time_without_backlog())});
    }
    doubt_if_may_be_constant(lead, claims);
  }
}

const char* way_to_wait(Framework framework) {
  switch (framework) {
    case Framework::kNone:
      return "call cudaDeviceSynchronize()";
    case Framework::kPyTorch:
      return "call torch.cuda.synchronize()";
    case Framework::kJax:
      return "call jax.block_until_ready() on the results";
    case Framework::kCuPy:
      return "call cupy.cuda.Device().synchronize()";
    case Framework::kOtherPython:
      break;
  }
  return "synchronize with the GPU";
}

bool has_several_timers(const Timeline& timeline) {
  std::set<std::uint32_t> sites;
  for (const ClockRead& read : timeline.process->clock_reads) sites.insert(read.site);
  constexpr std::size_t kReadsOfTwoTimers = 4;
  return sites.size() > kReadsOfTwoTimers;
}

std::vector<Lead> timer_before_sync(const Program& program, const Unclaimed& unclaimed) {
  std::vector<Lead> leads;
  for (const OpenSpan& span : faulty_open_spans(program, unclaimed.claims, false)) {
    const bool is_one = span.facts->missed_launches + span.facts->missed_copies == 1;
    Lead& lead = leads.emplace_back(
        describe_open_span(span, "timer stopped before sync",
                           is_one ? "and nothing waited for it" : "and nothing waited for them"));
    lead.finding.fix =
        fmt::format("{} before reading the clock.", way_to_wait(span.facts->timeline().framework));
    const auto is_zero = [](const Claim* claim) { return claim->figure.value == 0; };
    if (!span.claims.empty() && std::ranges::all_of(span.claims, is_zero) &&
        has_several_timers(span.facts->timeline()))
      doubt(lead, Severity::kNote, "A zero fits any short span, and the program has other timers.");
  }
  // One timer's missing wait is the next one's backlog, and the same fault.
  if (std::ranges::all_of(leads, [](const Lead& lead) { return lead.corrections.empty(); })) {
    std::vector<Lead> early;
    add_early_starts(unclaimed, early);
    // From one span's end to the next one's start is no timer, though it may look like one.
    if (!early.empty()) leads = std::move(early);
  }
  for (const Timeline* timeline : program.timelines) add_early_queries(program, *timeline, leads);
  return leads;
}

}  // namespace

const ProgramRule kTimerBeforeSync{.id = "timer-before-sync", .check = timer_before_sync};

}  // namespace bwprobe::rules
