#include "analyzers/ops/op_calls.h"

namespace bwprobe {
namespace {

// The bias that a convolution adds afterwards, or a copy that it makes first, is other work.
const TensorOp& counted_towards(const Process& process, const TensorOp& innermost) {
  if (!has_in_name(innermost, {"conv", "attention"})) return innermost;
  for (const TensorOp* op = &innermost; op != nullptr; op = parent_of(process, *op)) {
    if (arithmetic_of(*op)) return *op;
  }
  return innermost;
}

std::uint32_t depth_of(const Process& process, const TensorOp& innermost) {
  std::uint32_t depth = 0;
  for (const TensorOp* op = &innermost; op != nullptr; op = parent_of(process, *op)) ++depth;
  return depth;
}

void add_launch(const Arithmetic& arithmetic, const CeilingModel& ceilings, double share,
                std::optional<LibraryWork>& sum) {
  if (!sum) sum = {arithmetic};
  const auto is_same = [](const Operand* a, const Operand* b) { return a->sizes == b->sizes; };
  sum->has_one_shape = sum->has_one_shape && is_same(sum->example.left, arithmetic.left) &&
                       is_same(sum->example.right, arithmetic.right);
  sum->operations += share * arithmetic.operations;
  sum->bytes += share * arithmetic.bytes();
  sum->time_of_operations += share * arithmetic.time_of_operations(ceilings);
  sum->time_of_bytes += share * arithmetic.time_of_bytes(ceilings);
}

}  // namespace

std::vector<OpCall> op_calls_among(const Process& process, std::span<const CallInOp* const> work) {
  std::vector<OpCall> calls;
  // It is one setting for all of cuDNN, and only forward tells it.
  bool convolves_in_tf32 = process.devices.empty() || process.devices[0].compute_major >= 8;
  std::vector<std::size_t> open;  // For each depth, the latest of `calls` there.
  for (std::size_t place = 0; place < work.size(); ++place) {
    if (work[place] == nullptr) {
      open.clear();
      continue;
    }
    const TensorOp& innermost = process.tensor_ops[work[place]->op];
    const TensorOp& op = counted_towards(process, innermost);
    const std::uint32_t depth = depth_of(process, op);
    open.resize(std::min<std::size_t>(open.size(), work[place]->continued));
    open.resize(std::max<std::size_t>(open.size(), depth), SIZE_MAX);
    std::size_t& index = open[depth - 1];
    if (index == SIZE_MAX || calls[index].op != &op) {
      index = calls.size();
      calls.push_back({&op, arithmetic_of(op), {}, work[place]->is_backward});
    }
    calls[index].places.push_back(place);
    constexpr std::uint32_t kAllowsTf32 = 8;
    if (is_named(innermost, {"cudnn_convolution"}) && !is_true(innermost, kAllowsTf32))
      convolves_in_tf32 = false;
  }
  for (OpCall& call : calls) {
    if (call.arithmetic && call.arithmetic->kind == Arithmetic::Kind::kConvolution)
      call.arithmetic->allows_tf32 = convolves_in_tf32;
  }
  return calls;
}

std::vector<KernelOperator> operators_of_kernels(const Timeline& timeline) {
  const Process& process = *timeline.process;
  const std::vector<KernelGroup>& groups = timeline.kernels.groups;
  std::vector<KernelOperator> found(groups.size());
  if (process.calls_in_ops.empty()) return found;
  std::vector<const CallInOp*> in_ops;
  std::vector<std::uint32_t> runs;
  for (const Work& work : timeline.work) {
    if (work.call->kind != CallKind::kLaunch || work.kernel_count == 0) continue;
    const CallInOp* call = op_of(process, *work.call);
    if (call == nullptr && (in_ops.empty() || in_ops.back() == nullptr)) continue;
    in_ops.push_back(call);
    runs.push_back(work.first_kernel);
    if (call != nullptr) found[timeline.kernels.of_run[work.first_kernel]].call = call;
  }

  const CeilingModel ceilings = timeline.ceilings(timeline.first_device());
  std::vector<double> seen_time(groups.size());
  for (OpCall& call : op_calls_among(process, in_ops)) {
    if (!call.arithmetic) continue;
    const auto time_at = [&](std::size_t place) { return process.kernels[runs[place]].duration; };
    std::ranges::stable_sort(call.places, std::greater(), time_at);
    // A convolution's two gradients have a kernel each. Other kernels only move their data.
    const bool has_two = call.arithmetic->gradients == 2 && call.places.size() > 1;
    for (const std::size_t place : std::span(call.places).first(has_two ? 2 : 1)) {
      const std::uint32_t group = timeline.kernels.of_run[runs[place]];
      add_launch(*call.arithmetic, ceilings, has_two ? 0.5 : 1, found[group].work);
      seen_time[group] += static_cast<double>(time_at(place));
    }
  }
  for (std::size_t i = 0; i < groups.size(); ++i) {
    std::optional<LibraryWork>& work = found[i].work;
    if (!work) continue;
    for (double* sum :
         {&work->operations, &work->bytes, &work->time_of_operations, &work->time_of_bytes})
      *sum *= static_cast<double>(groups[i].time) / std::max(seen_time[i], 1.0);
  }
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].stand_in != kNoIndex) found[i] = found[groups[i].stand_in];
  }
  return found;
}

}  // namespace bwprobe
