#pragma once

#include <initializer_list>
#include <span>

#include "capture/timeline.h"

// Reading the operators that a process recorded.

namespace bwprobe {

const char* name_of(Element element);
double size_of(Element element);  // In bytes.
inline bool is_half(Element element) {
  return element == Element::kFloat16 || element == Element::kBFloat16;
}

double count_of(const Operand& operand);
inline double bytes_of(const Operand& operand) {
  return count_of(operand) * size_of(operand.element);
}
// Counted from the last, which is 0. It is 1 beyond the first.
std::int64_t size_from_end(const Operand& operand, std::size_t place);
// "64x2048".
std::string format_sizes(std::span<const std::int64_t> sizes);

// Null if that argument is no tensor; or no list of numbers.
const Operand* tensor_at(const TensorOp& op, std::uint32_t argument);
const Operand* setting_at(const TensorOp& op, std::uint32_t argument);

bool has_tensor(const TensorOp& op, const std::vector<std::int64_t>& sizes);

inline bool is_true(const TensorOp& op, std::uint32_t argument) {
  return (op.true_arguments >> argument & 1) != 0;
}

// "mm", for "aten::mm".
std::string_view short_name(const TensorOp& op);
bool is_named(const TensorOp& op, std::initializer_list<std::string_view> names);
bool has_in_name(const TensorOp& op, std::initializer_list<std::string_view> parts);

// Whether its shapes alone say what it touches, whatever its data.
bool has_fixed_accesses(const TensorOp& op);

// These give null if there is none.
const TensorOp* parent_of(const Process& process, const TensorOp& op);
// It, or the innermost of those that called it, with one of these names.
const TensorOp* enclosing(const Process& process, const TensorOp& op,
                          std::initializer_list<std::string_view> names);
// The indices of the embedding that it serves, if those are a batch of sequences.
const Operand* sequences_looked_up(const Process& process, const TensorOp& op);
const CallInOp* op_of(const Process& process, const Call& call);

}  // namespace bwprobe
