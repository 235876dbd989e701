#include "analyzers/rules/operators.h"

namespace bwprobe::rules {

const Step* step_with_operators(const Program& program) {
  const Step* step = program.step.get();
  if (step == nullptr || step->operators.calls.empty()) return nullptr;
  const Ceilings* measured = step->ceilings().measured();
  return measured != nullptr && measured->products.half > 0 ? step : nullptr;
}

bool has_backward(const Step& step) {
  return std::ranges::any_of(step.operators.calls, &OpCall::is_backward);
}

bool is_product(const OpCall& call) {
  return call.arithmetic && call.arithmetic->kind == Arithmetic::Kind::kProduct;
}

bool is_convolution(const OpCall& call) {
  return call.arithmetic && call.arithmetic->kind == Arithmetic::Kind::kConvolution;
}

std::int64_t sequence_of(const Step& step, const OpCall& call) {
  const CallInOp* first = step.operators.by_place[call.places[0]];
  return first == nullptr ? -1 : first->sequence;
}

std::vector<const OpCall*> with_their_backward(const Step& step, std::vector<const OpCall*> calls) {
  std::set<std::int64_t> sequences;
  for (const OpCall* call : calls) sequences.insert(sequence_of(step, *call));
  sequences.erase(-1);
  for (const OpCall& call : step.operators.calls) {
    if (call.is_backward && sequences.contains(sequence_of(step, call))) calls.push_back(&call);
  }
  return calls;
}

bool updates_parameters(const TensorOp& op) {
  return has_in_name(op, {"_foreach_", "_fused_ad", "_fused_sgd"});
}

bool is_optimizer(std::string_view module) {
  return module.starts_with("Adam") || module == "SGD" || module == "Adagrad";
}

std::optional<Location> line_in_loop(const Process& process, std::span<const Call* const> round) {
  std::vector<Location> callers;
  for (const Call* call : round) {
    if (call->site == kNoIndex || process.sites[call->site].frames.empty()) continue;
    const std::vector<Location>& frames = process.sites[call->site].frames;
    const auto is_shared = [&](const Location& caller) {
      return std::ranges::count(frames, caller.function, &Location::function) > 0;
    };
    if (callers.empty()) callers = frames;
    // A deep stack is cut, and may share nothing.
    if (std::ranges::any_of(callers, is_shared)) std::erase_if(callers, std::not_fn(is_shared));
  }
  return callers.empty() ? std::nullopt : std::optional(callers[0]);
}

// From Hopper on, PyTorch gives that to cuDNN, which takes about 100 ms to plan each new length.
std::string caution_for_attention(const Step& step) {
  constexpr int kHopper = 9;
  const Process& process = *step.timeline().process;
  if (!step.operators.has_changing_shapes || process.devices.empty() ||
      process.devices[0].compute_major < kHopper)
    return "";
  return " Its lengths change, so also call torch.backends.cuda.enable_cudnn_sdp(False) once.";
}

void shorten_to(const Step& step, const OpCall& call, double after, Avoidable& avoidable) {
  if (!step.work[call.places[0]].is_timed) return;
  const double time = step.time_of(call);
  for (const std::size_t place : call.places)
    avoidable.saved[place] = step.work[place].time * (1 - after / time);
  avoidable.time_around += time;
}

void explain_arithmetic(const Step& step, const Avoidable& avoidable, Lead& lead) {
  std::set<const KernelProfile*> kernels;
  for (const auto& [place, saved] : avoidable.saved) {
    const StepWork& work = step.work[place];
    if (work.kernel != nullptr && work.kernel->in_operator.work &&
        work.time >= kWorthwhile * (work.time - saved) && kernels.insert(work.kernel).second)
      lead.explains.push_back(work.kernel);
  }
}

}  // namespace bwprobe::rules
