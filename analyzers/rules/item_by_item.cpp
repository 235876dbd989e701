#include "analyzers/rules/operators.h"
#include "analyzers/step/rounds.h"

namespace bwprobe::rules {
namespace {

constexpr double kItemsInABatch = 64;
constexpr std::size_t kFewestItems = 32;
constexpr std::size_t kMostLoops = 200;

// What is left of a launch within one for all items.
double time_in_batch(const Step& step, std::size_t place) {
  const double time = step.work[place].time;
  const CeilingModel ceilings = step.ceilings();
  const KernelProfile* kernel = step.work[place].kernel;
  // A grid that leaves SMs idle has them filled by the other items.
  const double filled =
      kernel == nullptr ? 1 : kernel->occupancy.busy_sms / kernel->device->sm_count;
  return std::clamp(std::max(step.flow->nodes[place].moved() / ceilings.dram(0.5),
                             (time - ceilings.ramp_ns()) * std::min(filled, 1.0)),
                    0.0, time);
}

void merge(const Step& step, const OpCall& call, StepEdit& edit) {
  for (const std::size_t place : call.places) {
    if (!step.work[place].is_timed) continue;
    edit.saved[place] = step.work[place].time - time_in_batch(step, place);
    edit.dropped.insert(place);
  }
}

std::optional<Lead> about_items(const Step& step, const StepEdit& edit,
                                std::span<const OpCall> round, double items) {
  const double share = step.saving_of(edit) / std::max(period_of(step.queueing), 1.0);
  const Gain gain{step.time, std::max(step.time * (1 - share), 1.0), Gain::Of::kStep};
  if (gain.factor() < kWorthwhile || !step.is_main_work()) return std::nullopt;
  std::vector<const Call*> calls;
  for (const OpCall& call : round) calls.push_back(step.work[call.places[0]].work->call);
  Lead lead{{.severity = Severity::kWarning,
             .title = "a loop takes its items one at a time",
             .location = line_in_loop(*step.timeline().process, calls),
             .gain = gain,
             .time_saved = (gain.before - gain.after) * static_cast<double>(step.repeats.count()),
             .measurements = {{"items", items}}}};
  for (const auto& [place, time] : edit.saved) lead.saves[step.work[place].work] = time;
  return lead;
}

bool reads_back(std::span<const OpCall> round) {
  return std::ranges::any_of(
      round, [](const OpCall& call) { return is_named(*call.op, {"_local_scalar_dense"}); });
}

std::optional<Lead> about_whole_step(const Step& step) {
  const std::vector<OpCall>& calls = step.operators.calls;
  const auto largest = std::ranges::max_element(calls, {}, [](const OpCall& call) {
    return call.arithmetic ? call.arithmetic->operations : 0;
  });
  const std::optional<OpLoop> loop = loop_of_steps(step);
  if (!largest->arithmetic || has_backward(step) || step.repeats.count() < kFewestItems || !loop ||
      !loop->has_one_shape || !handles_items(step, *loop))
    return std::nullopt;
  // The outermost operator has the batch's dimension, which a product folds into its rows.
  const TensorOp* outermost = largest->op;
  while (const TensorOp* parent = parent_of(*step.timeline().process, *outermost))
    outermost = parent;
  const Operand* input = tensor_at(*outermost, 0);
  if (input == nullptr || input->sizes.empty() || (input->sizes[0] != 1 && input->sizes.size() > 1))
    return std::nullopt;
  // Whoever times each one wants its latency.
  if (std::ranges::any_of(step.work, &StepWork::follows_timer)) return std::nullopt;
  StepEdit edit{.host_growth = 1 / kItemsInABatch};
  for (const OpCall& call : calls) merge(step, call, edit);
  edit.dropped.clear();
  std::optional<Lead> lead =
      about_items(step, edit, calls, static_cast<double>(step.repeats.count()));
  if (!lead) return lead;
  lead->finding.evidence = {
      fmt::format("{} times, {} operators run on a batch of one, and use no result of the round "
                  "before on the GPU.",
                  step.repeats.count(), calls.size())};
  lead->finding.fix = fmt::format(
      "stack {:.0f} inputs or more, and call the model once for each such batch{}.", kItemsInABatch,
      reads_back(calls) ? "; fetch its results with one .tolist()" : "");
  if (std::ranges::any_of(step.work,
                          [](const StepWork& work) { return work.operation == "upload"; }))
    lead->finding.fix +=
        " If the host makes each input from the last result, as a simulator does, run that many "
        "side by side.";
  return lead;
}

// Views launch nothing in forward, but their gradients do, and their numbers lie among these
// calls'.
std::vector<const OpCall*> backward_within(const Step& step, std::span<const OpCall> calls) {
  std::int64_t first = INT64_MAX;
  std::int64_t last = -1;
  for (const OpCall& call : calls) {
    const std::int64_t sequence = sequence_of(step, call);
    if (sequence < 0 || call.is_backward) continue;
    first = std::min(first, sequence);
    last = std::max(last, sequence);
  }
  std::vector<const OpCall*> found;
  for (const OpCall& call : step.operators.calls) {
    if (call.is_backward && sequence_of(step, call) >= first && sequence_of(step, call) <= last)
      found.push_back(&call);
  }
  return found;
}

bool has_list_form(const OpCall& call) {
  return is_named(*call.op, {"add", "add_", "sub", "sub_", "mul", "mul_", "div", "div_", "copy_",
                             "lerp_", "pow", "sqrt", "linalg_vector_norm", "sum"});
}

// Fewer items of different sizes are mostly a model's own parts, such as its scales or heads.
bool can_be_padded(const OpLoop& loop) {
  constexpr std::size_t kFewestPadded = 8;
  // A mixture's experts, and an optimizer's matrices, each have weights of their own.
  const auto picks_or_updates = [](const OpCall& call) {
    return is_named(*call.op, {"nonzero", "index_add_", "sub_", "lerp_", "mul_"});
  };
  return loop.has_one_rank && loop.rounds() >= kFewestPadded &&
         !(std::ranges::any_of(loop.round, is_product) &&
           std::ranges::any_of(loop.round, picks_or_updates));
}

const char* fix_for_loop(const OpLoop& loop) {
  if (!loop.has_one_shape && std::ranges::all_of(loop.round, has_list_form))
    return "put the tensors in lists, and call torch._foreach_mul_, _foreach_add_, _foreach_norm "
           "and their like once on those.";
  if (std::ranges::any_of(loop.round,
                          [](const OpCall& call) { return is_named(*call.op, {"nonzero"}); }))
    return "each round picks its item's rows with a mask. Take all rows at once, and sum them by "
           "their item's number with index_add_ or scatter_reduce; or multiply by the masks in "
           "place of indexing with them.";
  if (!loop.has_one_shape)
    return "the items differ in length, so pad them to one, and run the loop's body once on them "
           "all, with a mask. Compute their places as tensors, as with cumsum, and use gather or "
           "repeat_interleave in place of each slice and .item().";
  if (std::ranges::any_of(loop.round, &OpCall::is_backward))
    return "stack the items along a dimension, and run forward and backward once on them all. If "
           "you need each item's own gradient, use torch.func.vmap over torch.func.grad.";
  return reads_back(loop.round) || loop.has_branches
             ? "stack the items along a dimension, and run the loop's body once on them all. Index "
               "with tensors in place of Python's numbers, and use masks or torch.where in place "
               "of if."
             : "stack the items along a dimension, and run the loop's body once on them all, with "
               "broadcasting, batched products or torch.vmap.";
}

// All are on the same lines.
std::optional<Lead> about_inner_loops(const Step& step, const std::vector<OpLoop>& loops) {
  const OpLoop& first = loops[0];
  const std::span<const OpCall> round = first.round;
  const auto is_of_library = [&](const OpCall& call) {
    const Origin& origin = step.work[call.places[0]].origin;
    return origin.model.has_line() || is_optimizer(origin.module);
  };
  const auto launches = [&](const OpCall& call) {
    return step.work[call.places[0]].kernel != nullptr;
  };
  if (std::ranges::all_of(round, is_of_library) || std::ranges::none_of(round, launches) ||
      !(first.has_one_shape || std::ranges::all_of(round, has_list_form) || can_be_padded(first)))
    return std::nullopt;
  // The first round stays, for all the items.
  StepEdit edit;
  for (const OpLoop& loop : loops) {
    const std::span<const OpCall> later = loop.calls.subspan(loop.round.size());
    for (const OpCall& call : later) merge(step, call, edit);
    for (const OpCall* call : backward_within(step, later)) merge(step, *call, edit);
  }
  std::optional<Lead> lead = about_items(step, edit, round, static_cast<double>(first.rounds()));
  if (!lead) return lead;
  lead->finding.evidence = {
      fmt::format("It runs {} for each of {} items, and its rounds hardly use one another's "
                  "results on the GPU.",
                  format_count(round.size(), "operator"), first.rounds())};
  lead->finding.fix = fix_for_loop(first);
  return lead;
}

std::vector<Lead> item_by_item(const Program& program, const Unclaimed&) {
  const Step* step = followed_step(program);
  if (step == nullptr || step->operators.calls.empty() || step->is_partly_timed ||
      step->timeline().framework != Framework::kPyTorch)
    return {};
  if (std::optional<Lead> lead = about_whole_step(*step)) return {*lead};
  std::map<std::pair<std::uint32_t, std::size_t>, std::vector<OpLoop>> by_line_and_length;
  std::set<const OpCall*> taken;
  std::vector<OpLoop> all = find_loops(*step);
  std::ranges::copy(find_branching_loops(*step), std::back_inserter(all));
  for (const OpLoop& loop : all) {
    if (taken.contains(&loop.calls.back()) || !handles_items(*step, loop)) continue;
    for (const OpCall& call : loop.calls) taken.insert(&call);
    const Origin& origin = step->work[loop.calls[0].places[0]].origin;
    by_line_and_length[{origin.line.value_or(Location{}).line, loop.round.size()}].push_back(loop);
  }
  std::vector<Lead> leads;
  for (const auto& [key, loops] : by_line_and_length) {
    // Each costs a pass over the step.
    if (loops.size() * loops[0].calls.size() * kMostLoops < step->operators.calls.size()) continue;
    if (std::optional<Lead> lead = about_inner_loops(*step, loops))
      leads.push_back(std::move(*lead));
  }
  return leads;
}

}  // namespace

const ProgramRule kItemByItem{.id = "item-by-item",
                              .check = item_by_item,
                              .needs = {View::kAddresses},
                              .is_about_the_step = true};

}  // namespace bwprobe::rules
