#pragma once

#include "analyzers/ops/arithmetic.h"
#include "analyzers/timeline/timeline.h"

namespace bwprobe {

// One call of an operator, which may give the GPU several pieces of work.
struct OpCall {
  // The innermost, except that a library's own steps count towards its arithmetic.
  const TensorOp* op = nullptr;
  std::optional<Arithmetic> arithmetic;
  std::vector<std::size_t> places;  // Of that work, in order.
  bool is_backward = false;
};

// For work in the order of issue, with null for that which is in no operator.
std::vector<OpCall> op_calls_among(const Process& process, std::span<const CallInOp* const> work);

// What a library's kernel does in one launch, on average, where it is the bulk of some arithmetic.
struct LibraryWork {
  Arithmetic example;
  bool has_one_shape = true;
  double operations = 0;
  double bytes = 0;
  double time_of_operations = 0;
  double time_of_bytes = 0;

  [[nodiscard]] double floor() const { return std::max(time_of_operations, time_of_bytes); }
};

struct KernelOperator {
  const CallInOp* call = nullptr;  // One of its launches; null if none was seen in an operator.
  std::optional<LibraryWork> work;
};

// One for each of the timeline's kernel groups.
std::vector<KernelOperator> operators_of_kernels(const Timeline& timeline);

}  // namespace bwprobe
