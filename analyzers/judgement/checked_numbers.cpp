#include "analyzers/judgement/checked_numbers.h"

#include <cmath>

#include "analyzers/judgement/unrecorded_work.h"
#include "analyzers/timing/proof.h"

namespace bwprobe {
namespace {

constexpr double kTickNs = 50'000;

// On an H200, what is left when the cost of tracing is taken out was up to this far from the median
// of runs without it. Those themselves differ by a tenth where the host sets the pace.
constexpr double kWidestUncertainty = 1.22;
constexpr double kLeastUncertainty = 1.1;
// Of the cost of tracing, and of what happens only once, about so much is unknown.
constexpr double kUnknownShareOfCost = 0.6;
constexpr double kMostlyIdle = 0.5;
constexpr double kMostOtherWork = 0.25;

// For a bandwidth, that of the times behind it.
double printed_over_true_time(const CheckedNumber& number) {
  const double ratio = number.true_value ? number.printed_value / *number.true_value : 1;
  return number.is_bandwidth ? 1 / ratio : ratio;
}

double uncertainty_of(const SpanFacts& facts, const CheckedNumber& number) {
  // Tracing is a smaller part of work that a timer did not wait for than of what it measured.
  const double share_measured = std::min(printed_over_true_time(number), 1.0);
  const double estimated =
      share_measured * (number.tracing_share - number.saving_share) +
      (facts.is_cold() ? facts.set_up_time() / std::max(facts.own_work, 1.0) : 0);
  const double factor = std::min(1 + kUnknownShareOfCost * estimated, kWidestUncertainty);
  return factor < kLeastUncertainty ? 1 : factor;
}

// At most all of it: in a span, they may have run cold.
double share_of_kernels(const SpanFacts& facts, const CheckedNumber& number) {
  if (number.true_value.value_or(0) <= 0 || number.printed_value <= 0) return 0;
  const double true_time = facts.window->measured / printed_over_true_time(number);
  return std::min(facts.kernel_time / std::max(true_time, 1.0), 1.0);
}

bool holds_page_faults(const SpanFacts& facts) {
  const KernelProfile* kernel = facts.main_kernel();
  return kernel != nullptr && kernel->group->faulted_launches > 0 &&
         std::ranges::all_of(facts.window->spans, [&](const Span* span) {
           return std::ranges::any_of(span->work(), [&](const Work* work) {
             return facts.timeline().migrations.overlap(work->gpu_start, work->gpu_end) > 0;
           });
         });
}

// Tracing slows page faults by anything from nothing to nearly a half, and no record tells how
// much.
void allow_for_page_faults(const Claim& claim, CheckedNumber& number) {
  const SpanFacts& facts = *claim.facts;
  if (!number.true_value || 2 * facts.kernel_time < facts.time_alone || !holds_page_faults(facts))
    return;
  *number.true_value *= claim.is_bandwidth() ? kWidestUncertainty : 1 / kWidestUncertainty;
  number.uncertainty = kWidestUncertainty;
  number.kernel_share = 0;
}

// Then the estimate was cut off, and says nothing of what is left.
bool has_tracing_at_its_cap(const SpanFacts& facts) {
  constexpr double kNearlyAllOfCap = 0.99;
  return facts.tracing_cost - facts.saving >
         kNearlyAllOfCap * kMostTracing * (facts.window->measured - facts.saving);
}

// For a figure that no finding is about.
void judge(const Claim& claim, CheckedNumber& number) {
  const SpanFacts& facts = *claim.facts;
  const double measured = facts.window->measured;
  const double elapsed = facts.elapsed;
  const double as_printed = measured - facts.tracing_cost;
  number.true_value = claim.is_bandwidth() ? claim.true_value(as_printed)
                                           : claim.printed() * as_printed / std::max(measured, 1.0);
  number.verdict = "correct";
  if (claim.slip != 1) {
    number.is_correct = false;
    number.true_value.reset();
    number.verdict = "not confirmed: it may be in the wrong unit";
  } else if (facts.left_unseen_work) {
    number.is_correct = false;
    number.true_value.reset();
    number.verdict = "nothing waited for its graph";
  } else if (facts.is_short()) {
    number.verdict = "correct as the host's time to queue the work";
  } else if (!facts.uses_events() &&
             std::abs(measured - elapsed) > kNoticeableShareOfSpan * elapsed + kTickNs) {
    // clock() leaves out a wait that sleeps, and adds up threads that spin.
    number.is_correct = false;
    number.true_value = claim.true_value(std::max(elapsed - facts.tracing_cost, 1.0));
    number.verdict = "the clock did not follow elapsed time";
  } else if (facts.backlog > kNoticeableShareOfSpan * measured) {
    number.is_correct = false;
    number.true_value = claim.true_value(facts.time_without_backlog());
    number.verdict = "includes waiting for earlier work";
  } else if (facts.other_work > kMostOtherWork * facts.time_alone) {
    number.is_correct = false;
    number.true_value =
        claim.true_value(std::max(facts.time_alone - facts.other_work, facts.own_work));
    number.verdict = "includes waiting for other work";
  } else if (has_tracing_at_its_cap(facts)) {
    number.true_value.reset();
    number.verdict = "timed correctly, but tracing took so much of it that the rest is not known";
  } else if (facts.is_cold()) {
    number.verdict = "correct, with first-use costs";
  } else if (claim.is_bandwidth() && !claim.has_byte_ratio(1) && !claim.counts_useful_bytes()) {
    // Where copies take most of the time, it may well be their rate.
    const bool is_of_kernels = facts.kernel_time >= facts.transfer_time;
    const double as_counted = number.true_value.value_or(claim.printed());
    if (is_of_kernels) number.true_value = claim.true_value_recounted();
    number.is_correct =
        std::abs(number.true_value.value_or(as_counted) / as_counted - 1) < kLeastUncertainty - 1;
    number.verdict = is_of_kernels && claim.byte_ratio()
                         ? "timed correctly; its byte count differs from what the kernels move"
                         : "timed correctly; bytes not checked";
  } else if (claim.is_bandwidth() && claim.printed_for(as_printed) > facts.most_bandwidth()) {
    number.verdict = "timed correctly; counts bytes that were read again from a cache";
  } else if (const KernelProfile* kernel = facts.main_kernel();
             claim.is_bandwidth() && kernel != nullptr && kernel->runs_from_cache()) {
    number.verdict = "correct, for data in L2";
  } else if (facts.idle_time() > kMostlyIdle * facts.time_alone) {
    number.verdict = "correct as elapsed time, but mostly the host's";
  }
}

// Work that a timer misses runs as it stops, or right after the work that it is known to have.
bool may_miss(const SpanFacts& facts, const UnrecordedWork& unrecorded) {
  const auto found = unrecorded.when.find(&facts.timeline());
  return unrecorded.is_noticeable() && found != unrecorded.when.end() &&
         std::ranges::any_of(facts.window->spans, [&](const Span* span) {
           const Time done = std::max(span->end, span->work().back()->gpu_end);
           return found->second.overlap(span->end, done + static_cast<Time>(kTickNs)) > 0;
         });
}

void withhold_if_unconfirmed(const SpanFacts& facts, const UnrecordedWork& unrecorded,
                             CheckedNumber& number) {
  const bool may_miss_work = may_miss(facts, unrecorded);
  if (!number.is_correct || !(may_miss_work || facts.may_have_waited())) return;
  number.is_correct = false;
  number.true_value.reset();
  number.verdict = may_miss_work ? "not confirmed: it may miss work that was not recorded"
                                 : "not confirmed: its wait could not be seen";
}

}  // namespace

std::string untraced_figure(const Scope& scope) {
  const std::optional<Figure>& figure = scope.audit->last_untraced_figure();
  const auto precedes = [&](const SpanFacts* timer) {
    return timer->window->end <= figure->line->time;
  };
  return figure && scope.claims.empty() &&
                 std::ranges::any_of(scope.timers_of_untraced_figures, precedes)
             ? figure->text
             : "";
}

std::vector<CheckedNumber> check_numbers(const Scope& scope,
                                         const std::vector<rules::Lead>& leads) {
  std::map<const Claim*, std::pair<const Finding*, const rules::Correction*>> corrected;
  for (const rules::Lead& lead : leads) {
    for (const rules::Correction& correction : lead.corrections)
      corrected.try_emplace(correction.claim, &lead.finding, &correction);
  }
  const UnrecordedWork unrecorded =
      scope.claims.empty() ? UnrecordedWork() : unrecorded_work_in(scope);
  std::vector<CheckedNumber> numbers;
  for (const Claim* claim : scope.claims) {
    const auto correction = corrected.find(claim);
    const bool is_traced = claim->facts->is_short() ? !is_doubtful(*claim) : claim->is_proven;
    if (correction == corrected.end() && !is_traced) continue;
    CheckedNumber& number = numbers.emplace_back(
        CheckedNumber{claim->figure.text, claim->figure.line->text, claim->facts->location(),
                      claim->is_bandwidth(), claim->printed()});
    if (correction == corrected.end()) {
      judge(*claim, number);
      withhold_if_unconfirmed(*claim->facts, unrecorded, number);
    } else {
      number.is_correct = false;
      number.verdict = number.finding_id = correction->second.first->id;
      number.true_value = correction->second.second->true_value;
    }
    const SpanFacts& facts = *claim->facts;
    const double alone = std::max(facts.window->measured - facts.tracing_cost, 1.0);
    number.tracing_share = facts.tracing_cost / alone;
    number.saving_share = facts.saving / alone;
    if (correction == corrected.end() || !correction->second.second->is_of_work_alone)
      number.uncertainty = uncertainty_of(facts, number);
    number.kernel_share = share_of_kernels(facts, number);
    if (correction == corrected.end()) allow_for_page_faults(*claim, number);
    number.idle_share = facts.idle_time() / std::max(facts.time_alone, 1.0);
    // What runs while a timer that never waits is open is mostly its own earlier rounds.
    const double other_work = facts.is_short() ? 0 : facts.other_work;
    number.other_work_share =
        std::min(other_work / std::max(facts.time_alone, 1.0), 1 - number.idle_share);
  }
  return numbers;
}

}  // namespace bwprobe
