#include "analyzers/step/operators.h"

#include "analyzers/step/alignment.h"
#include "analyzers/step/uneven_steps.h"

namespace bwprobe {
namespace {

using Ops = std::vector<const CallInOp*>;

Ops ops_among(const Process& process, std::span<const Work* const> all) {
  Ops ops;
  for (const Work* work : all)
    ops.push_back(work->call->kind == CallKind::kGraphLaunch ? nullptr
                                                             : op_of(process, *work->call));
  return ops;
}

// Rather than only a branch, such as one that logs.
bool differ_in_launch_shapes(const Repeats& repeats) {
  const Process& process = *repeats.timeline().process;
  const auto warm = repeats.step(repeats.first_warm);
  const auto next = repeats.step(repeats.first_warm + 1);
  for (std::size_t place = 1; place + 1 < repeats.length; ++place) {
    if (!lacks_work(repeats, repeats.first_warm + 1, place) &&
        shape_of(process, *warm[place]) != shape_of(process, *next[place]))
      return true;
  }
  return false;
}

// Libraries report only for a while, so an earlier step may be the last that has operators: that of
// a warm-up, or one with another batch. Of the latest few, this is the one that tells most.
Ops ops_of_earlier_step(const Repeats& repeats) {
  constexpr std::size_t kMostStepsTried = 8;
  const Process& process = *repeats.timeline().process;
  const std::span<const Work* const> step = repeats.step(repeats.first_warm);
  std::vector<const Work*> all;
  for (const Work& work : repeats.timeline().work) {
    if (work.call >= step[0]->call) break;
    if (work.ran()) all.push_back(&work);
  }
  while (!all.empty() && op_of(process, *all.back()->call) == nullptr) all.pop_back();
  all.erase(all.begin(), all.end() - static_cast<std::ptrdiff_t>(
                                         std::min(all.size(), kMostStepsTried * step.size())));
  const std::size_t earlier = all.size();
  all.insert(all.end(), step.begin(), step.end());
  const Roles roles = roles_of(*repeats.index, all);
  const std::span<const std::uint32_t> own = std::span(roles).subspan(earlier);
  std::map<std::uint32_t, std::size_t> counts;
  for (const std::uint32_t role : own) ++counts[role];
  const auto rarest =
      std::ranges::min_element(own, {}, [&](std::uint32_t role) { return counts[role]; });
  const auto offset = static_cast<std::size_t>(rarest - own.begin());
  Ops best(step.size());
  for (std::size_t mark = earlier, tried = 0; mark-- > 0 && tried < kMostStepsTried;) {
    if (roles[mark] != *rarest) continue;
    ++tried;
    const std::size_t start = mark - std::min(mark, offset);
    Ops ops;
    for (const std::optional<std::size_t>& like :
         align(own, std::span(roles).first(earlier).subspan(start))) {
      // A warm-up may have had another batch size.
      const bool fits = like && (repeats.is_uneven || shape_of(process, *all[start + *like]) ==
                                                          shape_of(process, *step[ops.size()]));
      ops.push_back(fits ? ops_among(process, std::span(all).subspan(start + *like, 1))[0]
                         : nullptr);
    }
    if (std::ranges::count(ops, nullptr) < std::ranges::count(best, nullptr)) best = std::move(ops);
  }
  return best;
}

// The step that was reported may have taken a branch in other rounds of a loop than this one does.
void fill_in_branches(const Repeats& repeats, Ops& ops) {
  const std::span<const Work* const> step = repeats.step(repeats.first_warm);
  std::map<std::pair<std::uint32_t, std::uint32_t>, const CallInOp*> known;
  const auto like = [&](std::size_t place) -> const CallInOp*& {
    return known[{step[place]->call->site, shape_of(*repeats.timeline().process, *step[place])}];
  };
  for (std::size_t place = 0; place < ops.size(); ++place) {
    if (ops[place] != nullptr && !ops[place]->is_backward) like(place) = ops[place];
  }
  for (std::size_t place = 0; place < ops.size(); ++place) {
    if (ops[place] == nullptr) ops[place] = like(place);
  }
}

// A graph's nodes were in operators only when it was captured. The launches of its warm-up tell
// which, where a kernel serves one shape.
void add_nodes_of_graphs(const Repeats& repeats, std::vector<OpCall>& calls) {
  const Process& process = *repeats.timeline().process;
  const auto step = repeats.step(repeats.first_warm);
  for (std::size_t place = 0; repeats.nodes && place < step.size(); ++place) {
    if (step[place]->call->kind != CallKind::kGraphLaunch || step[place]->kernel_count == 0)
      continue;
    const KernelOperator& known = repeats.index->profile_of(step[place]->first_kernel).in_operator;
    if (known.call == nullptr || !known.work || !known.work->has_one_shape) continue;
    calls.push_back({&process.tensor_ops[known.call->op],
                     known.work->example,
                     {place},
                     known.call->is_backward});
  }
  std::ranges::stable_sort(calls, {}, [](const OpCall& call) { return call.places[0]; });
}

// Between its nodes, autograd's own thread also sums and adds gradients.
void mark_rest_of_backward(const Repeats& repeats, std::vector<OpCall>& calls) {
  const auto thread_of = [&](const OpCall& call) {
    return repeats.step(repeats.first_warm)[call.places[0]]->call->thread;
  };
  std::set<std::uint32_t> threads;
  for (const OpCall& call : calls) {
    if (call.is_backward) threads.insert(thread_of(call));
  }
  // The caller's thread runs the nodes whose tensors are on the host.
  for (const OpCall& call : calls) {
    if (!call.is_backward && !is_named(*call.op, {"sum", "add", "add_", "copy_"}))
      threads.erase(thread_of(call));
  }
  for (OpCall& call : calls)
    call.is_backward = call.is_backward || threads.contains(thread_of(call));
}

}  // namespace

StepOperators operators_of(const Repeats& repeats) {
  const Process& process = *repeats.timeline().process;
  StepOperators found{.by_place = Ops(repeats.length),
                      .has_changing_shapes = repeats.is_uneven && differ_in_launch_shapes(repeats)};
  std::ptrdiff_t fewest_unknown = std::ssize(found.by_place);
  const auto distance_to_warm = [&](std::size_t number) {
    return std::max(number, repeats.first_warm) - std::min(number, repeats.first_warm);
  };
  std::size_t chosen = 0;
  Ops before;
  for (std::size_t number = 0; number < repeats.count() && !process.calls_in_ops.empty();
       ++number) {
    Ops ops = ops_among(process, repeats.step(number));
    for (std::size_t place = 0; place < ops.size(); ++place) {
      if (lacks_work(repeats, number, place)) ops[place] = nullptr;
    }
    const std::ptrdiff_t unknown = std::ranges::count(ops, nullptr);
    if (std::pair(unknown, distance_to_warm(number)) <
        std::pair(fewest_unknown, distance_to_warm(chosen)))
      std::tie(fewest_unknown, chosen, found.by_place) = std::tie(unknown, number, ops);
    const auto is_same = [&](const CallInOp* a, const CallInOp* b) {
      if (a == nullptr || b == nullptr || a->op == b->op) return true;
      const TensorOp& one = process.tensor_ops[a->op];
      const TensorOp& other = process.tensor_ops[b->op];
      // Reports may have begun in the middle of an operator.
      return one.name != other.name ||
             std::ranges::equal(one.operands, other.operands, {}, &Operand::sizes, &Operand::sizes);
    };
    // The first step sets up more than the others.
    if (number > 1 && !std::ranges::equal(ops, before, is_same)) found.has_changing_shapes = true;
    before = std::move(ops);
  }
  if (fewest_unknown > 0 && !process.calls_in_ops.empty()) {
    if (Ops ops = ops_of_earlier_step(repeats); std::ranges::count(ops, nullptr) < fewest_unknown)
      found.by_place = std::move(ops);
  }
  if (repeats.is_uneven) fill_in_branches(repeats, found.by_place);
  found.calls = op_calls_among(process, found.by_place);
  mark_rest_of_backward(repeats, found.calls);
  add_nodes_of_graphs(repeats, found.calls);
  return found;
}

}  // namespace bwprobe
