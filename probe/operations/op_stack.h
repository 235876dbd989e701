#pragma once

#include <span>
#include <string_view>

#include "capture/tensor_ops.h"

// The operators that a thread is in. Most launch nothing, so entering one only copies its shapes;
// it gets a record when it first gives the GPU work.

namespace bwprobe::probe {

// Turns a library's reports on or off.
using Switch = void (*)(bool);

struct OpenOp {
  const void* owner = nullptr;  // Pairs it with its end.
  std::int64_t sequence = -1;
  bool is_backward = false;
  bool ends_with_launch = false;  // Its library does not say when it ends.
  bool allows_tf32 = false;
};

// False if the stack is full. Only otherwise may its arguments follow.
bool begin_op(std::string_view name, const OpenOp& op);
void add_operand(std::uint32_t argument, Element element, std::span<const std::int64_t> sizes,
                 std::span<const std::int64_t> strides);
void add_true_argument(std::uint32_t argument);
void end_op(const void* owner);

// For each call that gives the GPU work.
void note_work_in_op(std::uint32_t correlation, bool is_launch, bool is_recorded);

}  // namespace bwprobe::probe
