#include "analyzers/ops/arithmetic.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace bwprobe {
namespace {

using Kind = Arithmetic::Kind;

double from_end(const Operand& operand, std::size_t place) {
  return static_cast<double>(size_from_end(operand, place));
}

// Empty unless these arguments are tensors of one rank, and at least this one.
std::optional<Arithmetic> on_arguments(Kind kind, const TensorOp& op, std::uint32_t first,
                                       std::size_t least_rank) {
  const Operand* left = tensor_at(op, first);
  const Operand* right = tensor_at(op, first + 1);
  if (left == nullptr || right == nullptr || left->sizes.size() < least_rank ||
      left->sizes.size() != right->sizes.size())
    return std::nullopt;
  return Arithmetic{kind, left, right, left->element, op.allows_tf32};
}

std::optional<Arithmetic> product(const TensorOp& op, std::uint32_t first) {
  std::optional<Arithmetic> work = on_arguments(Kind::kProduct, op, first, 2);
  if (!work) return work;
  const double depth = from_end(*work->left, 0);
  work->result_elements = count_of(*work->left) / depth * from_end(*work->right, 0);
  work->operations = 2 * work->result_elements * depth;
  work->elements = count_of(*work->left) + count_of(*work->right) + work->result_elements;
  return work;
}

// A list of one number holds for all dimensions.
double setting_for(const TensorOp& op, std::uint32_t argument, std::size_t dimension,
                   std::int64_t least) {
  const Operand* list = setting_at(op, argument);
  return static_cast<double>(
      list == nullptr || list->sizes.empty()
          ? least
          : std::max(list->sizes[std::min(dimension, list->sizes.size() - 1)], least));
}

// The stride, the padding, the dilation and whether it is transposed follow the bias.
std::optional<Arithmetic> convolution(const TensorOp& op, bool is_gradient) {
  const std::uint32_t input = is_gradient ? 1 : 0;
  std::optional<Arithmetic> work = on_arguments(Kind::kConvolution, op, input, 3);
  if (!work) return work;
  const std::vector<std::int64_t>& sizes = work->left->sizes;
  const std::vector<std::int64_t>& filter = work->right->sizes;
  const bool is_transposed = is_true(op, input + 6);
  auto results = static_cast<double>(sizes[0]);
  for (std::size_t i = 2; i < sizes.size(); ++i) {
    const double stride = setting_for(op, input + 3, i - 2, 1);
    const double padded = static_cast<double>(sizes[i]) + 2 * setting_for(op, input + 4, i - 2, 0);
    const double reach = setting_for(op, input + 5, i - 2, 1) * static_cast<double>(filter[i] - 1);
    results *= is_transposed ? static_cast<double>(sizes[i]) * stride
                             : std::max(std::floor((padded - reach - 1) / stride), 0.0) + 1;
  }
  const double places =
      is_transposed ? count_of(*work->left) / static_cast<double>(sizes[1]) : results;
  const Operand* wanted = is_gradient ? setting_at(op, 10) : nullptr;
  for (std::size_t i = 0; wanted != nullptr && i < std::min<std::size_t>(wanted->sizes.size(), 2);
       ++i)
    work->gradients += wanted->sizes[i] != 0 ? 1 : 0;
  const double passes = std::max(work->gradients, 1U);
  work->operations = passes * 2 * places * count_of(*work->right);
  work->elements = passes * (count_of(*work->left) + count_of(*work->right) +
                             results * static_cast<double>(filter[is_transposed ? 1 : 0]));
  return work;
}

std::optional<Arithmetic> attention(const TensorOp& op, bool is_gradient, std::uint32_t causal) {
  // Backward works the scores out again, so it has five products for forward's two.
  constexpr double kGradientOverForward = 2.5;
  std::optional<Arithmetic> work = on_arguments(Kind::kAttention, op, is_gradient ? 1 : 0, 3);
  if (!work) return work;
  work->operations = 4 * count_of(*work->left) * from_end(*work->right, 1) *
                     (is_gradient ? kGradientOverForward : 1) / (is_true(op, causal) ? 2 : 1);
  work->elements = (is_gradient ? 4 : 2) * (count_of(*work->left) + count_of(*work->right));
  work->gradients = is_gradient ? 1 : 0;
  work->allows_tf32 = false;
  return work;
}

}  // namespace

std::optional<Arithmetic> arithmetic_of(const TensorOp& op) {
  if (is_named(op, {"mm", "bmm", "_scaled_mm", kCublasProduct})) return product(op, 0);
  if (is_named(op, {"addmm", "addmm_", "baddbmm", "_addmm_activation"})) return product(op, 1);
  if (is_named(op, {"convolution"})) return convolution(op, false);
  if (is_named(op, {"convolution_backward"})) return convolution(op, true);
  // With the argument that says whether it is causal.
  constexpr auto kAttentions = std::to_array<std::pair<std::string_view, std::uint32_t>>(
      {{"_scaled_dot_product_flash_attention", 4},
       {"_scaled_dot_product_efficient_attention", 6},
       {"_scaled_dot_product_cudnn_attention", 6},
       {"_scaled_dot_product_flash_attention_backward", 11},
       {"_scaled_dot_product_efficient_attention_backward", 11},
       {"_scaled_dot_product_cudnn_attention_backward", 14}});
  for (const auto& [name, causal] : kAttentions) {
    if (short_name(op) == name) return attention(op, name.ends_with("backward"), causal);
  }
  return std::nullopt;
}

bool Arithmetic::uses_tensor_cores() const { return element != Element::kFloat32 || allows_tf32; }

double Arithmetic::rate(const CeilingModel& ceilings) const {
  if (ceilings.measured() == nullptr) return 0;
  const ProductRates& rates = ceilings.measured()->products;
  if (element == Element::kFloat32)
    return allows_tf32 && rates.tf32 > 0 ? rates.tf32 : rates.float32;
  return is_half(element) ? rates.half : element == Element::kFloat64 ? rates.float64 : 0;
}

double Arithmetic::time_of_operations(const CeilingModel& ceilings) const {
  return rate(ceilings) > 0 ? operations / rate(ceilings) : 0;
}

double Arithmetic::time_of_bytes(const CeilingModel& ceilings) const {
  return bytes() / ceilings.dram(0.5);
}

double Arithmetic::likely_time(const CeilingModel& ceilings) const {
  // The shares of the two rates that cuBLAS, cuDNN and the fused attentions reach in the models of
  // tests/advice on an H200, in the order of Kind. A small one also takes a while to fill the GPU.
  constexpr std::array kShareOfOperations = {0.8, 0.6, 0.5};
  constexpr double kShareOfBytes = 0.85;
  constexpr double kStartNs = 4000;
  if (rate(ceilings) == 0) return 0;
  return kStartNs + std::max(time_of_operations(ceilings) /
                                 kShareOfOperations.at(static_cast<std::size_t>(kind)),
                             time_of_bytes(ceilings) / kShareOfBytes);
}

Arithmetic Arithmetic::in(Element other, bool with_tf32) const {
  Arithmetic changed = *this;
  changed.element = other;
  changed.allows_tf32 = with_tf32;
  return changed;
}

const char* Arithmetic::name() const {
  constexpr std::array kNames = {"matmul", "convolution", "attention"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string Arithmetic::describe() const {
  const auto sizes_of = [&](const Operand& operand) {
    const bool is_one_matrix =
        kind == Kind::kProduct && operand.sizes.size() == 3 && operand.sizes[0] == 1;
    return format_sizes(std::span(operand.sizes).subspan(is_one_matrix ? 1 : 0));
  };
  return fmt::format("{}{} {} {}, {}", name(), gradients > 0 ? " gradient" : "", sizes_of(*left),
                     kind == Kind::kAttention ? fmt::format("on {} keys", size_from_end(*right, 1))
                                              : "by " + sizes_of(*right),
                     element == Element::kFloat32 && allows_tf32 ? "TF32" : name_of(element));
}

}  // namespace bwprobe
