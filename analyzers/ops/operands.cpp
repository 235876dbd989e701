#include "analyzers/ops/operands.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace bwprobe {
namespace {

// In the order of Element.
constexpr auto kElements = std::to_array<std::pair<const char*, double>>({{"other", 4},
                                                                          {"int8", 1},
                                                                          {"int16", 2},
                                                                          {"int32", 4},
                                                                          {"int64", 8},
                                                                          {"float8", 1},
                                                                          {"float16", 2},
                                                                          {"bfloat16", 2},
                                                                          {"float32", 4},
                                                                          {"float64", 8},
                                                                          {"setting", 0}});

const Operand* operand_at(const TensorOp& op, std::uint32_t argument, bool is_setting) {
  const auto found = std::ranges::find(op.operands, argument, &Operand::argument);
  return found != op.operands.end() && (found->element == Element::kSetting) == is_setting
             ? &*found
             : nullptr;
}

}  // namespace

const char* name_of(Element element) {
  return kElements.at(static_cast<std::size_t>(element)).first;
}

double size_of(Element element) { return kElements.at(static_cast<std::size_t>(element)).second; }

double count_of(const Operand& operand) {
  if (operand.element == Element::kSetting) return 0;
  double count = 1;
  for (const std::int64_t size : operand.sizes) count *= static_cast<double>(size);
  return count;
}

std::int64_t size_from_end(const Operand& operand, std::size_t place) {
  return place < operand.sizes.size() ? operand.sizes[operand.sizes.size() - 1 - place] : 1;
}

std::string format_sizes(std::span<const std::int64_t> sizes) {
  return fmt::format("{}", fmt::join(sizes, "x"));
}

const Operand* tensor_at(const TensorOp& op, std::uint32_t argument) {
  return operand_at(op, argument, false);
}

const Operand* setting_at(const TensorOp& op, std::uint32_t argument) {
  return operand_at(op, argument, true);
}

std::string_view short_name(const TensorOp& op) {
  constexpr std::string_view kOfPyTorch = "aten::";
  return std::string_view(op.name).substr(op.name.starts_with(kOfPyTorch) ? kOfPyTorch.size() : 0);
}

bool is_named(const TensorOp& op, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, short_name(op)) > 0;
}

bool has_in_name(const TensorOp& op, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return op.name.find(part) != std::string::npos; });
}

bool has_fixed_accesses(const TensorOp& op) {
  // These find places, or skip work, by the values of floats.
  if (has_in_name(op, {"grid_sampl", "roi_", "deform", "search", "bucket", "hist", "nonzero",
                       "unique", "multinomial", "topk", "sort", "kthvalue", "median", "linalg_eig",
                       "svd", "_fused_ad", "_fused_sgd"}))
    return false;
  return op.name.starts_with("aten::") && !op.operands.empty() &&
         std::ranges::all_of(op.operands, [](const Operand& operand) {
           return operand.element >= Element::kFloat8;
         });
}

const TensorOp* parent_of(const Process& process, const TensorOp& op) {
  return op.parent == kNoIndex ? nullptr : &process.tensor_ops[op.parent];
}

const TensorOp* enclosing(const Process& process, const TensorOp& op,
                          std::initializer_list<std::string_view> names) {
  const TensorOp* outer = &op;
  while (outer != nullptr && !is_named(*outer, names)) outer = parent_of(process, *outer);
  return outer;
}

bool has_tensor(const TensorOp& op, const std::vector<std::int64_t>& sizes) {
  return std::ranges::any_of(op.operands, [&](const Operand& operand) {
    return operand.element != Element::kSetting && operand.sizes == sizes;
  });
}

const Operand* sequences_looked_up(const Process& process, const TensorOp& op) {
  constexpr std::int64_t kShortest = 32;
  constexpr double kMostTokens = 1 << 20;
  const TensorOp* lookup = enclosing(process, op, {"embedding"});
  const Operand* tokens = lookup == nullptr ? nullptr : tensor_at(*lookup, 1);
  return tokens != nullptr && tokens->element == Element::kInt64 && tokens->sizes.size() == 2 &&
                 tokens->sizes[0] > 0 && tokens->sizes[1] >= kShortest &&
                 count_of(*tokens) <= kMostTokens
             ? tokens
             : nullptr;
}

const CallInOp* op_of(const Process& process, const Call& call) {
  const auto found =
      std::ranges::lower_bound(process.calls_in_ops, call.correlation, {}, &CallInOp::correlation);
  return found != process.calls_in_ops.end() && found->correlation == call.correlation ? &*found
                                                                                       : nullptr;
}

}  // namespace bwprobe
