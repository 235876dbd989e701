#include "analyzers/rules/operators.h"

namespace bwprobe::rules {
namespace {

// Counters and the like are no parameters.
constexpr double kSmallestParameter = 16;
// Views that come before a step's first kernel may have gradients that take kernels.
constexpr std::int64_t kMostLeadingViews = 4;

// Parameters are known by their numbers of elements, which views and casts keep. Another tensor
// with as many only hides the fault.
struct Updated {
  std::set<double> by_optimizer;
  std::set<double> by_any;  // Whatever is changed in place without autograd.
};

Updated find_updated(const Step& step) {
  Updated updated;
  for (const OpCall& call : step.operators.calls) {
    const Origin& origin = step.work[call.places[0]].origin;
    if (origin.is_backward || sequence_of(step, call) >= 0 || !call.op->name.ends_with('_'))
      continue;
    for (const Operand& operand : call.op->operands) {
      if (operand.argument != 0 || count_of(operand) < kSmallestParameter) continue;
      updated.by_any.insert(count_of(operand));
      if (updates_parameters(*call.op) && !origin.module.empty())
        updated.by_optimizer.insert(count_of(operand));
    }
  }
  return updated;
}

// Autograd's number for the first operator that uses an updated parameter. Empty unless the step
// holds a whole forward pass, in which every one of those was seen.
std::optional<std::int64_t> first_use(const Step& step, Updated updated) {
  if (updated.by_optimizer.empty()) return std::nullopt;
  std::int64_t first = INT64_MAX;
  std::int64_t first_in_forward = INT64_MAX;
  std::int64_t first_in_backward = INT64_MAX;
  for (const OpCall& call : step.operators.calls) {
    const std::int64_t sequence = sequence_of(step, call);
    if (sequence < 0) continue;
    std::int64_t& least = call.is_backward ? first_in_backward : first_in_forward;
    least = std::min(least, sequence);
    for (const TensorOp* op = call.op; op != nullptr && !call.is_backward;
         op = parent_of(*step.timeline().process, *op)) {
      for (const Operand& operand : op->operands) {
        updated.by_optimizer.erase(count_of(operand));
        if (updated.by_any.contains(count_of(operand))) first = std::min(first, sequence);
      }
    }
  }
  const bool is_whole = first_in_forward - kMostLeadingViews <= first_in_backward;
  return updated.by_optimizer.empty() && is_whole ? std::optional(first) : std::nullopt;
}

std::vector<Lead> unused_gradients(const Program& program, const Unclaimed&) {
  const Step* step = step_with_operators(program);
  const std::optional<std::int64_t> first =
      step == nullptr ? std::nullopt : first_use(*step, find_updated(*step));
  if (!first) return {};
  Avoidable fix;
  bool is_unused = false;
  for (std::size_t place = 0; place < step->work.size(); ++place) {
    const StepWork& work = step->work[place];
    const CallInOp* call = step->operators.by_place[place];
    // Adding gradients up has no number.
    if (call != nullptr && call->is_backward && call->sequence >= 0)
      is_unused = call->sequence < *first;
    is_unused = is_unused && work.origin.is_backward;
    if (!is_unused || !work.is_timed) continue;
    fix.saved[place] = work.time;
    fix.dropped.insert(place);
    fix.time_around += work.time;
  }
  std::optional<Lead> lead = about_step(*step, fix, "gradients that no optimizer uses");
  if (!lead) return {};
  lead->finding.evidence[0] += fmt::format(
      " Backward goes on for {} and {} past the first layer whose parameters are updated.",
      format_count(fix.saved.size(), "call"), format_time(fix.time_around));
  lead->finding.fix =
      "call .requires_grad_(False) on the modules that the optimizer was not given; or, if they "
      "are meant to learn, give them to it.";
  return {*lead};
}

}  // namespace

const ProgramRule kUnusedGradients{
    .id = "unused-gradients", .check = unused_gradients, .is_about_the_step = true};

}  // namespace bwprobe::rules
