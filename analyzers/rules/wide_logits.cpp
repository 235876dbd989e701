#include "analyzers/rules/operators.h"

namespace bwprobe::rules {
namespace {

// How often the kernels of torch.compile go over the narrow logits, at DRAM's rate, as measured.
constexpr double kPassesForLoss = 2;
constexpr double kPassesWithGradient = 5.4;
// A loss may leave out each sequence's last token.
constexpr double kLeastShareOfLogits = 0.9;

struct Logits {
  std::int64_t classes = 0;
  double count = 0;

  [[nodiscard]] bool are(const Operand& tensor) const {
    return size_from_end(tensor, 0) == classes && count_of(tensor) <= count &&
           count_of(tensor) >= kLeastShareOfLogits * count;
  }
};

// The costliest log-softmax of what a product in half precision made.
std::pair<const OpCall*, Logits> find_loss(const Step& step) {
  std::map<std::int64_t, double> largest_results;  // By their columns.
  for (const OpCall& call : step.operators.calls) {
    if (!call.arithmetic || call.is_backward || !is_half(call.arithmetic->element)) continue;
    double& count = largest_results[size_from_end(*call.arithmetic->right, 0)];
    count = std::max(count, call.arithmetic->result_elements);
  }
  std::pair<const OpCall*, Logits> found;
  for (const OpCall& call : step.operators.calls) {
    const Operand* input = is_named(*call.op, {"_log_softmax"}) ? tensor_at(*call.op, 0) : nullptr;
    if (input == nullptr) continue;
    const Logits logits{size_from_end(*input, 0), largest_results[size_from_end(*input, 0)]};
    if (logits.are(*input) && logits.count > found.second.count) found = {&call, logits};
  }
  return found;
}

std::vector<Lead> wide_logits(const Program& program, const Unclaimed&) {
  const Step* step = step_with_operators(program);
  if (step == nullptr) return {};
  const std::pair<const OpCall*, Logits> found = find_loss(*step);
  const OpCall* loss = found.first;
  const Logits& logits = found.second;
  std::vector<const OpCall*> passes;
  double time = 0;
  double losses = 0;
  bool are_widened = false;
  for (const OpCall& call : step->operators.calls) {
    bool has_logits = false;
    for (const Operand& operand : call.op->operands) {
      if (call.arithmetic || !logits.are(operand)) continue;
      has_logits = true;
      are_widened = are_widened || operand.element == Element::kFloat32;
    }
    // The sum is a bias's gradient.
    if (!has_logits || is_named(*call.op, {"sum"})) continue;
    passes.push_back(&call);
    time += step->time_of(call);
    losses += is_named(*call.op, {"_log_softmax"}) ? 1 : 0;
  }
  if (!are_widened) return {};
  const bool has_gradient = std::ranges::any_of(passes, &OpCall::is_backward);
  const double after = losses * (has_gradient ? kPassesWithGradient : kPassesForLoss) *
                       logits.count * size_of(Element::kBFloat16) / step->ceilings().dram(0.5);
  Avoidable fix;
  fix.main_place = loss->places[0];
  for (const OpCall* call : passes)
    shorten_to(*step, *call, step->time_of(*call) * after / time, fix);
  std::optional<Lead> lead = about_step(*step, fix, "float32 logits for the loss");
  if (!lead) return {};
  lead->finding.evidence[0] += fmt::format(
      " A product gives {} logits in half precision. {} then go over them in float32, {} each "
      "time, for {}.",
      format_quantity(logits.count), format_count(passes.size(), "operator"),
      format_bytes(logits.count * size_of(Element::kFloat32)), format_time(time));
  const bool has_loss_function =
      lies_in(step->work[loss->places[0]].origin.model, "transformers/loss/") &&
      !is_older(*step->timeline().process, "transformers", 4, 49);
  lead->finding.fix =
      has_loss_function
          ? "set model.loss_function = torch.compile(model.loss_function), which keeps the float32 "
            "values on the chip."
          : "put the loss, with any .float() before it, in one function, and wrap that in "
            "torch.compile, which keeps the float32 values on the chip.";
  return {*lead};
}

}  // namespace

const ProgramRule kWideLogits{.id = "wide-logits", .check = wide_logits, .is_about_the_step = true};

}  // namespace bwprobe::rules
