#include "analyzers/analysis.h"
#include "analyzers/scope/launch_shapes.h"
#include "analyzers/text/operations.h"

namespace bwprobe {
namespace {

void add_times_in_all_processes(Scope& scope) {
  std::map<KernelIdentity, double> totals;
  for (const KernelProfile* kernel : scope.kernels)
    totals[kernel->identity()] += static_cast<double>(kernel->group->total);
  for (const KernelProfile* kernel : scope.kernels)
    scope.time_in_all_processes[kernel] = totals[kernel->identity()];
}

}  // namespace

bool Scope::selects(const KernelProfile& kernel) const {
  if (selects(kernel.shape().name)) return true;
  const std::string operation = kernel.operation();
  return selection->is_kernel(operation) ||
         selection->is_kernel(name_with_operation(kernel.name, operation));
}

Scope Analysis::scope_of(const Selection& selection) const {
  Scope scope{&selection, &*audit_};
  const auto is_selected = [&](const KernelProfile* kernel) {
    return kernel == nullptr ? !selection.is_kernel : scope.selects(*kernel);
  };
  for (const SpanIndex& index : spans_) {
    scope.timelines.push_back(&index.timeline());
    for (const KernelProfile& kernel : index.profiles()) {
      if (!scope.covers(index.timeline(), kernel.group->range) || !is_selected(&kernel)) continue;
      scope.kernels.push_back(&kernel);
      scope.kernel_time += static_cast<double>(kernel.group->total);
    }
  }
  std::ranges::stable_sort(scope.kernels, std::greater(),
                           [](const KernelProfile* k) { return k->group->total; });

  if (spans_.size() > 1) add_times_in_all_processes(scope);
  match_unsampled_shapes(scope);
  find_sweeps(scope);
  total_kernels(scope);
  scope.need_company = need_company_;

  const auto is_in_scope = [&](const SpanFacts& facts) {
    return scope.covers(facts.timeline(), facts.range) && is_selected(facts.main_kernel());
  };
  const auto add_timed = [&](const SpanFacts& facts) {
    for (const auto& entry : facts.kernels)
      scope.timed_kernels.insert(&facts.window->index->profiles()[entry.first]);
  };
  for (const Claim& claim : audit_->claims()) {
    if (!is_in_scope(*claim.facts)) continue;
    scope.claims.push_back(&claim);
    if (claim.is_proven || claim.facts->window->series->strangeness == 0) add_timed(*claim.facts);
  }
  const bool has_no_traced_timer = scope.timed_kernels.empty();
  scope.unexplained_claims = scope.claims;
  for (const SpanFacts* facts : audit_->timers()) {
    if (!is_in_scope(*facts)) continue;
    scope.timers.push_back(facts);
    if (has_no_traced_timer && facts->window->series->strangeness == 0 &&
        audit_->has_untraced_result_after(facts->window->end)) {
      add_timed(*facts);
    }
  }
  return scope;
}

}  // namespace bwprobe
