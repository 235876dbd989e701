#include "analyzers/rules/operators.h"

namespace bwprobe::rules {
namespace {

// What the fused kernels take.
constexpr std::int64_t kLargestHead = 256;
// With fewer queries, the scores are smaller than the keys.
constexpr std::int64_t kFewestQueries = 16;
// They work the scores out again in backward: seven products for six.
constexpr double kGrowthOfBackward = 1.25;

// The number of scores, and the sides of one head's matrix of them, the shorter first.
using Scores = std::tuple<double, std::int64_t, std::int64_t>;

Scores scores_of(double count, std::int64_t rows, std::int64_t columns) {
  return {count, std::min(rows, columns), std::max(rows, columns)};
}

Scores as_scores(const Operand& tensor) {
  return scores_of(count_of(tensor), size_from_end(tensor, 1), size_from_end(tensor, 0));
}

Scores result_of(const Arithmetic& product) {
  return scores_of(product.result_elements, size_from_end(*product.left, 1),
                   size_from_end(*product.right, 0));
}

// The first softmax of each size that lies between a product that makes its input and one that
// takes its result.
std::map<Scores, const OpCall*> find_softmaxes(const Step& step) {
  std::set<Scores> made;
  std::map<Scores, const OpCall*> normalized;
  std::map<Scores, const OpCall*> found;
  const std::vector<OpCall>& calls = step.operators.calls;
  // Twice, as the step may begin anywhere.
  for (std::size_t i = 0; i < 2 * calls.size(); ++i) {
    const OpCall& call = calls[i % calls.size()];
    if (call.is_backward) continue;
    const Operand* input = tensor_at(*call.op, 0);
    if (is_product(call)) {
      const Arithmetic& product = *call.arithmetic;
      if (product.element == Element::kFloat64) continue;
      if (size_from_end(*product.left, 0) <= kLargestHead) made.insert(result_of(product));
      const auto weights = normalized.find(as_scores(*product.left));
      if (weights != normalized.end() && size_from_end(*product.right, 0) <= kLargestHead)
        found.insert(*weights);
    } else if (is_named(*call.op, {"_softmax"}) && input != nullptr &&
               size_from_end(*input, 1) >= kFewestQueries && made.contains(as_scores(*input))) {
      normalized.emplace(as_scores(*input), &call);
    }
  }
  return found;
}

// It can scale, add to, mask and drop scores, and nothing else. A mean is for the weights that a
// layer returns.
bool can_be_fused(const TensorOp& op) {
  return has_in_name(op, {"softmax", "dropout", "masked_fill", "where", "fill_", "copy_"}) ||
         is_named(op, {"mul", "mul_", "div", "div_", "add", "add_", "sub", "sub_", "max", "amax",
                       "mean", "isneginf", "all", "bernoulli_"});
}

// Null if the program wrote its attention out.
const TensorOp* attention_around(const Step& step, const OpCall& softmax) {
  return enclosing(*step.timeline().process, *softmax.op, {"scaled_dot_product_attention"});
}

// Empty if no edit is known to help.
std::string way_to_fuse_attention(const Step& step, const OpCall& softmax) {
  const Origin& origin = step.work[softmax.places[0]].origin;
  if (const TensorOp* fused = attention_around(step, softmax)) {
    const Operand* queries = tensor_at(*fused, 0);
    return queries == nullptr || queries->sizes.size() == 4
               ? ""
               : "give scaled_dot_product_attention tensors of four dimensions: batch, heads, "
                 "length and width. With any other number, it does not use its fused kernels.";
  }
  if (origin.layer == "MultiheadAttention")
    return "call MultiheadAttention with need_weights=False, unless you use the weights that it "
           "returns.";
  if (lies_in(origin.model, "transformers/"))
    return "make or load the model with attn_implementation=\"sdpa\", if its class has that, and "
           "do not ask for output_attentions.";
  return "call torch.nn.functional.scaled_dot_product_attention(q, k, v), on tensors of four "
         "dimensions, in place of the two products and the softmax. Pass it your scale (1 if q has "
         "it already), any dropout_p, and any bias or mask as attn_mask, where True means to "
         "attend.";
}

std::vector<Lead> stored_attention(const Program& program, const Unclaimed&) {
  const Step* step = step_with_operators(program);
  if (step == nullptr) return {};
  const std::map<Scores, const OpCall*> softmaxes = find_softmaxes(*step);
  if (softmaxes.empty()) return {};
  const OpCall& softmax = *softmaxes.rbegin()->second;
  const TensorOp* whole = attention_around(*step, softmax);
  const Operand* queries = whole == nullptr ? nullptr : tensor_at(*whole, 0);
  Avoidable fix;
  for (const OpCall& call : step->operators.calls) {
    const bool has_scores = (is_product(call) && softmaxes.contains(result_of(*call.arithmetic))) ||
                            std::ranges::any_of(call.op->operands, [&](const Operand& operand) {
                              return softmaxes.contains(as_scores(operand));
                            });
    if (!has_scores) continue;
    if (!call.is_backward && !is_product(call) && !can_be_fused(*call.op)) return {};
    double after = 0;
    if (is_product(call)) {
      // Without a fused kernel, PyTorch's own attention widens what it is given.
      Arithmetic fused =
          call.arithmetic->in(queries == nullptr ? call.arithmetic->element : queries->element);
      fused.kind = Arithmetic::Kind::kAttention;
      fused.elements -= std::min(
          fused.elements,
          std::max({fused.result_elements, count_of(*fused.left), count_of(*fused.right)}));
      after = fused.likely_time(step->ceilings()) * (call.is_backward ? kGrowthOfBackward : 1);
    } else {
      fix.dropped.insert(call.places.begin(), call.places.end());
    }
    shorten_to(*step, call, after, fix);
  }
  fix.main_place = softmax.places[0];
  std::optional<Lead> lead = about_step(*step, fix, "attention stores its scores");
  if (!lead || (lead->finding.fix = way_to_fuse_attention(*step, softmax)).empty()) return {};
  lead->finding.fix += caution_for_attention(*step);
  explain_arithmetic(*step, fix, *lead);
  const Operand& scores = *tensor_at(*softmax.op, 0);
  lead->finding.evidence[0] += fmt::format(
      " Scores of {} in {}, {}, go through memory in {} that take {}. A fused attention keeps them "
      "on the chip.",
      format_sizes(scores.sizes), name_of(scores.element), format_bytes(bytes_of(scores)),
      format_count(fix.saved.size(), "kernel"), format_time(fix.time_around));
  return {*lead};
}

}  // namespace

const ProgramRule kStoredAttention{
    .id = "stored-attention", .check = stored_attention, .is_about_the_step = true};

}  // namespace bwprobe::rules
