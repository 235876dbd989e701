#include <utility>

#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

bool says_it_is_cold(const Figure& figure) {
  return figure.mentions({"cold", "first", "warm up", "warmup", "init", "setup", "set up",
                          "startup", "start up", "compil", "jit", "end to end", "overall",
                          "whole program", "total", "wall", "includ"});
}

// Between its loads, a library unpacks its code and fills its tables, of which there is no record.
double unrecorded_set_up(const SpanFacts& facts) {
  const Timeline& timeline = facts.timeline();
  const std::vector<Interval>& loads = timeline.loading.intervals();
  double time = 0;
  for (const Span* span : facts.window->spans) {
    Time before = span->start;
    for (const Work* work : span->work()) {
      const Time from = std::exchange(before, work->call->end());
      if (work->kernel_count == 0) continue;
      const KernelProfile& kernel = facts.window->index->profile_of(work->first_kernel);
      if (kernel.library.empty() || kernel.group->first_call != work->call) continue;
      const auto load = std::ranges::lower_bound(loads, from, {}, &Interval::start);
      if (load == loads.end() || load->start >= before) continue;
      // It begins a little before its first load. Any more may be the program's own work.
      const Time begin = std::max(from, load->start - (before - load->start) / 20);
      time += static_cast<double>(before - begin - timeline.loading.overlap(begin, before) -
                                  timeline.context_creation.overlap(begin, before));
    }
  }
  return std::max(time, 0.0);
}

// The calls around a first launch are slow too, and so is the launch itself. So a span that is all
// first launches is built up from its parts, and not cut down from what was measured.
double warm_time(const SpanFacts& facts) {
  constexpr double kLongestColdCallsNs = 100'000;
  // Loading the driver comes before any record.
  constexpr double kShareBeforeTheDriver = 0.05;
  double kernels = 0;
  for (const auto& [index, time] : facts.kernels) {
    const KernelGroup& group = *facts.window->index->profiles()[index].group;
    const bool has_first = group.first_call->start >= facts.window->spans[0]->start;
    kernels +=
        time -
        (has_first ? static_cast<double>(std::max<Time>(group.first_time - group.time, 0)) : 0);
  }
  const double work = std::min(kernels + facts.transfer_time, facts.own_work);
  const double launch = facts.timeline().ceilings(facts.timeline().first_device()).launch_ns();
  const double calls =
      std::max(work, launch * static_cast<double>(facts.calls)) +
      (facts.uses_events() ? 1 : 2) * launch * static_cast<double>(facts.window->spans.size());
  const double host = facts.host_time() - unrecorded_set_up(facts) -
                      kLongestColdCallsNs * static_cast<double>(facts.kernels.size()) -
                      kShareBeforeTheDriver * facts.context_creation;
  return std::min(calls + facts.other_work + std::max(host, 0.0), facts.window->measured);
}

std::vector<Lead> cold_timing(const Program& program, const Unclaimed& unclaimed) {
  std::set<std::string_view> timed_warm;
  for (const Claim* claim : program.claims) {
    if (claim->facts->is_cold() || !claim->is_proven) continue;
    for (const auto& entry : claim->facts->kernels)
      timed_warm.insert(claim->facts->timeline().kernels.groups[entry.first].shape->name);
  }
  const auto misleads = [&](const Claim& claim) {
    const KernelProfile* kernel = claim.facts->main_kernel();
    // A span that holds the context's creation may be the whole program's, and meant so.
    const bool is_total = claim.facts->context_creation > 0 && !timed_warm.empty();
    return claim.is_proven && kernel != nullptr && claim.facts->is_cold() &&
           !timed_warm.contains(kernel->shape().name) && !is_total;
  };
  std::vector<Lead> leads;
  for (const std::vector<const Claim*>& claims : claims_by_timer(unclaimed.claims, misleads)) {
    const SpanFacts& facts = *claims[0]->facts;
    const double share = facts.set_up_time() / facts.window->measured;
    const char* cause = facts.context_creation >= std::max(facts.compilation, facts.loading)
                            ? "creating the CUDA context"
                        : facts.compilation >= facts.loading
                            ? "compiling the kernel's PTX"
                            : "loading the kernel for its first launch";
    const bool is_mean =
        !claims[0]->is_bandwidth() && facts.window->measured > 1.5 * claims[0]->printed();
    const std::string whole =
        is_mean ? fmt::format("the {} behind that mean", format_time(facts.window->measured))
                : "that span";
    Lead lead{about_span(facts, "first-use costs inside the timed span")};
    lead.finding.evidence = {
        fmt::format("{} {} of {} ({}) went on {}, which happens once.", quoted_figure(*claims[0]),
                    format_percent(share), whole, format_time(facts.set_up_time()), cause),
        fmt::format("The kernels in it took {}.", format_time(facts.kernel_time))};
    if (facts.tracing_cost > 0.01 * facts.window->measured)
      lead.finding.evidence.push_back(
          fmt::format("Recording added {}.", format_time(facts.tracing_cost)));
    lead.finding.fix = "run the same kernels once, and synchronize, before starting the timer.";
    lead.finding.measurements = {{"span_seconds", facts.window->measured / 1e9},
                                 {"set_up_seconds", facts.set_up_time() / 1e9}};
    for (const Claim* claim : claims)
      lead.corrections.push_back({claim, claim->true_value(warm_time(*claim->facts))});
    if (std::ranges::all_of(claims, says_it_is_cold, &Claim::figure))
      doubt_for_label(lead, Severity::kNote);
    doubt_if_may_be_constant(lead, claims);
    leads.push_back(lead);
  }
  return leads;
}

}  // namespace

const ProgramRule kColdTiming{.id = "cold-timing", .check = cold_timing};

}  // namespace bwprobe::rules
