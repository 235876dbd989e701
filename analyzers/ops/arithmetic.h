#pragma once

#include <optional>

#include "analyzers/device/ceiling_model.h"
#include "analyzers/ops/operands.h"

namespace bwprobe {

// What a product, a convolution or an attention has to do, by the shapes that its caller chose.
struct Arithmetic {
  enum class Kind : std::uint8_t { kProduct, kConvolution, kAttention };

  // The operations per nanosecond that this GPU reaches on it; 0 if that is unknown.
  [[nodiscard]] double rate(const CeilingModel& ceilings) const;
  // The nanoseconds that it cannot beat, for each of two reasons. The first is 0 without a rate.
  [[nodiscard]] double time_of_operations(const CeilingModel& ceilings) const;
  [[nodiscard]] double time_of_bytes(const CeilingModel& ceilings) const;
  // What a library's good kernel would take, a little above both. 0 without a rate.
  [[nodiscard]] double likely_time(const CeilingModel& ceilings) const;
  [[nodiscard]] double bytes() const { return elements * size_of(element); }
  [[nodiscard]] bool uses_tensor_cores() const;
  // The same work on other elements.
  [[nodiscard]] Arithmetic in(Element other, bool with_tf32 = false) const;
  [[nodiscard]] const char* name() const;
  // "matmul 64x2048 by 2048x512, bfloat16".
  [[nodiscard]] std::string describe() const;

  Kind kind = Kind::kProduct;
  const Operand* left = nullptr;   // Or a convolution's input, or the queries.
  const Operand* right = nullptr;  // Or its weights, or the keys.
  Element element = Element::kOther;
  bool allows_tf32 = false;
  std::uint32_t gradients = 0;  // That it works out; a convolution may have two.
  double operations = 0;
  double elements = 0;         // That it reads and writes.
  double result_elements = 0;  // Of a product.
};

std::optional<Arithmetic> arithmetic_of(const TensorOp& op);

}  // namespace bwprobe
