#include "analyzers/rules/operators.h"

namespace bwprobe::rules {
namespace {

// How the times of a float32 model's other operators change under autocast, fitted to those of
// tests/advice. Most get narrower tensors; those that stay in float32 get casts on both sides.
constexpr double kShareLeftIfNarrowed = 0.8;
constexpr double kShareLeftIfKept = 1.6;
constexpr double kHostGrowthOfAutocast = 1.25;
// Tensor cores are twice as fast on half as on TF32, and never more.
constexpr double kLeastLeftOfTensorCores = 0.5;
constexpr double kShareLeftOfHalvedBytes = 0.55;

bool works_on(const OpCall& call, Element element) {
  return call.arithmetic ? call.arithmetic->element == element
                         : std::ranges::count(call.op->operands, element, &Operand::element) > 0;
}

bool stays_in_float32(const TensorOp& op) {
  return has_in_name(op, {"layer_norm", "group_norm", "softmax", "loss", "upsample"}) ||
         is_named(op, {"exp", "log", "pow", "cumsum"});
}

Avoidable with_tf32(const Step& step) {
  Avoidable fix;
  for (const OpCall& call : step.operators.calls) {
    if (!is_product(call) || call.arithmetic->uses_tensor_cores()) continue;
    const double after = call.arithmetic->in(Element::kFloat32, true).likely_time(step.ceilings());
    shorten_to(step, call, std::min(after, step.time_of(call)), fix);
  }
  return fix;
}

Avoidable with_autocast(const Step& step) {
  Avoidable fix;
  fix.host_growth = kHostGrowthOfAutocast;
  // The fix turns the model's output back into float32.
  std::span<const OpCall> in_model = step.operators.calls;
  while (!in_model.empty() && !in_model.back().arithmetic && !in_model.back().is_backward)
    in_model = in_model.first(in_model.size() - 1);
  for (const OpCall& call : in_model) {
    if (!works_on(call, Element::kFloat32) || updates_parameters(*call.op)) continue;
    const double time = step.time_of(call);
    double after = time * (stays_in_float32(*call.op) ? kShareLeftIfKept : kShareLeftIfNarrowed);
    if (const std::optional<Arithmetic>& work = call.arithmetic) {
      const Arithmetic narrow = work->in(Element::kBFloat16);
      // Casting its inputs moves about as many bytes again.
      after = std::clamp(narrow.likely_time(step.ceilings()),
                         work->uses_tensor_cores() ? kLeastLeftOfTensorCores * time : 0, time) +
              narrow.time_of_bytes(step.ceilings());
    }
    shorten_to(step, call, after, fix);
  }
  return fix;
}

Avoidable with_float32(const Step& step) {
  Avoidable fix;
  for (const OpCall& call : step.operators.calls) {
    if (!works_on(call, Element::kFloat64)) continue;
    const double time = step.time_of(call);
    const double of_arithmetic =
        call.arithmetic ? call.arithmetic->in(Element::kFloat32, call.arithmetic->allows_tf32)
                              .likely_time(step.ceilings())
                        : 0;
    const bool is_bound_by_operations =
        call.arithmetic && 2 * call.arithmetic->time_of_operations(step.ceilings()) > time;
    shorten_to(step, call,
               std::clamp(of_arithmetic,
                          is_bound_by_operations ? 0 : kShareLeftOfHalvedBytes * time, time),
               fix);
  }
  return fix;
}

// Of the step's arithmetic on one element.
struct Share {
  double time = 0;
  double operations = 0;
  const OpCall* largest = nullptr;  // In forward.
  bool is_of_a_network = false;
};

Share share_of(const Step& step, Element element) {
  Share share;
  for (const OpCall& call : step.operators.calls) {
    if (!call.arithmetic || call.arithmetic->element != element) continue;
    const Origin& origin = step.work[call.places[0]].origin;
    share.time += step.time_of(call);
    share.operations += call.arithmetic->operations;
    share.is_of_a_network =
        share.is_of_a_network || !origin.module.empty() || !origin.layer.empty();
    const auto rank = [&](const OpCall& one) {
      return std::pair(!one.is_backward, step.time_of(one));
    };
    if (share.largest == nullptr || rank(call) > rank(*share.largest)) share.largest = &call;
  }
  return share;
}

std::optional<Lead> about_precision(const Step& step, Avoidable fix, const Share& share) {
  constexpr double kLeastShareOfArithmetic = 0.1;
  if (fix.saved.empty() || share.time < kLeastShareOfArithmetic * step.time) return std::nullopt;
  fix.main_place = share.largest->places[0];
  const char* element = name_of(share.largest->arithmetic->element);
  std::optional<Lead> lead = about_step(step, fix, fmt::format("arithmetic in {}", element));
  if (!lead) return lead;
  Finding& finding = lead->finding;
  // Other fixes still apply to the same work.
  lead->saves.clear();
  explain_arithmetic(step, fix, *lead);
  finding.evidence[0] += fmt::format(
      " Its products and convolutions in {} take {}, at {}; on half precision this GPU reaches {}.",
      element, format_time(share.time), format_flops(share.operations / share.time),
      format_flops(step.ceilings().measured()->products.half));
  finding.evidence.push_back(
      fmt::format("The largest is {}.", share.largest->arithmetic->describe()));
  // Results change, so a small gain is not worth it.
  if (finding.gain->factor() < kWorthwhile) finding.severity = Severity::kNote;
  return lead;
}

std::string autocast_for(const Step& step) {
  const bool has_bfloat16 = step.ceilings().measured()->products.tf32 > 0;
  // Some losses, such as BCELoss, refuse to run under autocast, and NumPy has no bfloat16.
  return fmt::format(
      "call the model under torch.autocast(\"cuda\", torch.{}), and use its output's .float() "
      "outside that{}",
      has_bfloat16 ? "bfloat16" : "float16",
      has_backward(step) && !has_bfloat16 ? "; and scale the loss with a torch.amp.GradScaler"
                                          : "");
}

const char* tf32_for(Framework framework) {
  return framework == Framework::kPyTorch
             ? "call torch.set_float32_matmul_precision(\"high\") once, for TF32"
             : "ask cuBLAS for TF32, with CUBLAS_COMPUTE_32F_FAST_TF32 or "
               "CUBLAS_TF32_TENSOR_OP_MATH";
}

std::optional<Lead> about_float32(const Step& step, Framework framework) {
  const Share share = share_of(step, Element::kFloat32);
  // JAX uses TF32 unless it is told not to, and users of CuPy expect NumPy's results.
  if (share.largest == nullptr ||
      (framework != Framework::kPyTorch && framework != Framework::kNone))
    return std::nullopt;
  // With any of those, the program has chosen what to keep in float32.
  const bool has_halves =
      share_of(step, Element::kBFloat16).time + share_of(step, Element::kFloat16).time > 0;
  std::optional<Lead> tf32 = step.ceilings().measured()->products.tf32 > 0
                                 ? about_precision(step, with_tf32(step), share)
                                 : std::nullopt;
  std::optional<Lead> autocast =
      framework == Framework::kPyTorch && share.is_of_a_network && !has_halves
          ? about_precision(step, with_autocast(step), share)
          : std::nullopt;
  if (!tf32 && !autocast) return std::nullopt;
  const auto gain_of = [](const std::optional<Lead>& lead) {
    return lead ? lead->finding.gain->factor() : 1;
  };
  const bool prefers_tf32 = gain_of(tf32) >= gain_of(autocast);
  const double other_gain = std::min(gain_of(tf32), gain_of(autocast));
  std::array<std::string, 2> fixes = {autocast_for(step), tf32_for(framework)};
  Lead lead = prefers_tf32 ? *tf32 : *autocast;
  lead.finding.fix = fixes[prefers_tf32 ? 1 : 0];
  if (other_gain >= kWorthwhile)
    lead.finding.fix += fmt::format(". Or {}, which gains about {}", fixes[prefers_tf32 ? 0 : 1],
                                    format_factor(other_gain));
  lead.finding.fix += ". Results change, as inputs keep only 2 or 3 digits: check yours.";
  const auto attends = [](const OpCall& call) { return has_in_name(*call.op, {"attention"}); };
  if (autocast && std::ranges::any_of(step.operators.calls, attends))
    lead.finding.fix += caution_for_attention(step);
  if (tf32) lead.finding.measurements["tf32_speedup"] = gain_of(tf32);
  if (autocast) lead.finding.measurements["autocast_speedup"] = gain_of(autocast);
  // Whoever calls cuBLAS directly has asked for float32 by name.
  if (framework == Framework::kNone) lead.finding.severity = Severity::kNote;
  return lead;
}

// Outside a network, float64 is what the problem needs.
std::optional<Lead> about_float64(const Step& step) {
  const Share share = share_of(step, Element::kFloat64);
  if (!share.is_of_a_network) return std::nullopt;
  std::optional<Lead> lead = about_precision(step, with_float32(step), share);
  if (lead)
    lead->finding.fix =
        "call .float() on the model and on its inputs; NumPy's arrays are float64 unless they are "
        "made otherwise. Results change, from 16 digits to 7: check yours.";
  return lead;
}

// Without training, nothing needs the float32 weights and norms that autocast keeps.
std::optional<Lead> about_autocast_in_inference(const Step& step) {
  if (has_backward(step)) return std::nullopt;
  Avoidable fix;
  const Operand* narrowed = nullptr;
  for (const OpCall& call : step.operators.calls) {
    if (call.arithmetic || !works_on(call, Element::kFloat32)) continue;
    const Operand* target = is_named(*call.op, {"copy_"}) ? tensor_at(*call.op, 0) : nullptr;
    const bool is_autocast =
        target != nullptr && is_half(target->element) &&
        enclosing(*step.timeline().process, *call.op, {"linear", "conv2d", "conv3d"}) != nullptr;
    shorten_to(step, call, is_autocast ? 0 : kShareLeftOfHalvedBytes * step.time_of(call), fix);
    if (!is_autocast) continue;
    fix.dropped.insert(call.places[0]);
    if (narrowed != nullptr && count_of(*target) <= count_of(*narrowed)) continue;
    narrowed = target;
    fix.main_place = call.places[0];
  }
  std::optional<Lead> lead =
      narrowed == nullptr ? std::nullopt
                          : about_step(step, fix, "autocast keeps float32 between the products");
  if (!lead) return lead;
  lead->saves.clear();
  if (lead->finding.gain->factor() < kWorthwhile) lead->finding.severity = Severity::kNote;
  lead->finding.evidence[0] +=
      fmt::format(" It does not train, yet {} go on operators in float32 and on {}.",
                  format_time(fix.time_around), format_count(fix.dropped.size(), "cast"));
  lead->finding.fix = fmt::format(
      "call .to(torch.{}) on the model and on its floating-point inputs, leave autocast out, and "
      "use its output's .float(). "
      "Results change, as norms and sums lose digits too: check yours.",
      name_of(narrowed->element));
  return lead;
}

std::vector<Lead> full_precision(const Program& program, const Unclaimed&) {
  const Step* step = step_with_operators(program);
  if (step == nullptr) return {};
  std::vector<Lead> leads;
  for (const std::optional<Lead>& lead : {about_float64(*step), about_autocast_in_inference(*step),
                                          about_float32(*step, step->timeline().framework)}) {
    if (lead) leads.push_back(*lead);
  }
  return leads;
}

}  // namespace

const ProgramRule kFullPrecision{
    .id = "full-precision", .check = full_precision, .is_about_the_step = true};

}  // namespace bwprobe::rules
