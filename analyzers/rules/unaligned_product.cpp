#include "analyzers/rules/operators.h"

namespace bwprobe::rules {
namespace {

// The fast kernels for tensor cores need every row to start at a multiple of this.
constexpr std::int64_t kAlignmentBytes = 16;
// Whole tiles are better still, where they cost little.
constexpr std::int64_t kTile = 64;
constexpr std::int64_t kSmallestTiledSize = 32 * kTile;
// Below this, padding adds as much work as it saves.
constexpr std::int64_t kSmallestSize = 24;

// The length of the rows in memory, of the first matrix whose rows do not start aligned.
std::optional<std::int64_t> unaligned_size(const OpCall& call) {
  const Arithmetic& product = *call.arithmetic;
  const auto multiple = kAlignmentBytes / static_cast<std::int64_t>(size_of(product.element));
  const auto is_unaligned = [&](std::int64_t size) {
    return size >= kSmallestSize && size % multiple != 0;
  };
  const Operand* result = call.op->name == kCublasProduct ? tensor_at(*call.op, 2) : nullptr;
  for (const Operand* matrix : {product.left, product.right, result}) {
    if (matrix == nullptr || matrix->sizes.size() < 2) continue;
    const auto strides = std::span(matrix->strides).last(2);
    const std::size_t along = strides[1] <= strides[0] ? 0 : 1;
    if (size_from_end(*matrix, 1 - along) > 1 && is_unaligned(size_from_end(*matrix, along)))
      return size_from_end(*matrix, along);
  }
  const std::int64_t columns = size_from_end(*product.right, 0);
  return result == nullptr && is_unaligned(columns) ? std::optional(columns) : std::nullopt;
}

struct Unaligned {
  Avoidable fix;
  const OpCall* first = nullptr;
  std::uint64_t calls = 0;
  bool is_summed_over = false;  // In forward.
};

std::string fix_for(const Step& step, const Unaligned& found, std::int64_t size,
                    std::int64_t multiple, std::int64_t padded) {
  // It widens its inputs by their norms before it multiplies them.
  const TensorOp* cdist = enclosing(*step.timeline().process, *found.first->op, {"cdist"});
  const Operand* input = cdist == nullptr ? nullptr : tensor_at(*cdist, 0);
  const std::int64_t added = input == nullptr ? 0 : size - size_from_end(*input, 0);
  if (added > 0 && added < multiple)
    return fmt::format(
        "cdist adds {} to its inputs' {}, so pad both inputs to {} with zeros, which makes {}.",
        format_count(added, "column"), size - added, padded - added, padded);
  return fmt::format(
      "pad {} to {}, a multiple of {}, with zeros: once, in the weights{}.", size, padded, multiple,
      found.is_summed_over ? ", on both sides of each product that sums over it. Any norm "
                             "between them must leave the zeros out"
                           : fmt::format(". Then use only the first {} of the results", size));
}

std::vector<Lead> unaligned_product(const Program& program, const Unclaimed& unclaimed) {
  const Step* step = step_with_operators(program);
  if (step == nullptr) return {};
  std::map<std::int64_t, Unaligned> by_size;
  for (const OpCall& call : step->operators.calls) {
    const std::optional<Arithmetic>& product = call.arithmetic;
    if (!is_product(call) || !product->uses_tensor_cores() ||
        product->element == Element::kFloat64 ||
        unclaimed.avoided_work.contains(step->work[call.places[0]].work))
      continue;
    // A batch of products is of activations, which would need a mask as well.
    if (size_from_end(*product->right, 2) > 1) continue;
    const std::optional<std::int64_t> size = unaligned_size(call);
    const double after = product->likely_time(step->ceilings());
    if (!size || after == 0 || step->time_of(call) < kClearlyWorthwhile * after) continue;
    Unaligned& found = by_size[*size];
    shorten_to(*step, call, after, found.fix);
    found.is_summed_over =
        found.is_summed_over || (!call.is_backward && size_from_end(*product->left, 0) == *size);
    if (found.calls++ == 0 || (found.first->is_backward && !call.is_backward)) found.first = &call;
  }
  std::vector<Lead> leads;
  for (auto& [size, found] : by_size) {
    found.fix.main_place = found.first->places[0];
    std::optional<Lead> lead = about_step(
        *step, found.fix, fmt::format("a size of {} keeps products off the fast kernels", size));
    if (!lead) continue;
    explain_arithmetic(*step, found.fix, *lead);
    const Arithmetic& product = *found.first->arithmetic;
    const std::int64_t multiple = size >= kSmallestTiledSize ? kTile : kAlignmentBytes / 2;
    const std::int64_t padded = (size + multiple - 1) / multiple * multiple;
    lead->finding.evidence[0] += fmt::format(
        " {} a step {} rows of {} elements, which do not start at multiples of {} bytes.",
        format_count(found.calls, "product"), found.calls == 1 ? "has" : "have", size,
        kAlignmentBytes);
    const double time = step->time_of(*found.first);
    lead->finding.evidence.push_back(fmt::format(
        "One, {}, takes {}, at {} and {}.", product.describe(), format_time(time),
        format_flops(product.operations / time), format_bandwidth(product.bytes() / time)));
    lead->finding.fix = fix_for(*step, found, size, multiple, padded);
    lead->finding.measurements["size_elements"] = static_cast<double>(size);
    lead->finding.measurements["padded_size_elements"] = static_cast<double>(padded);
    leads.push_back(std::move(*lead));
  }
  return leads;
}

}  // namespace

const ProgramRule kUnalignedProduct{
    .id = "unaligned-product", .check = unaligned_product, .is_about_the_step = true};

}  // namespace bwprobe::rules
