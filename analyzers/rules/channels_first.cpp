#include "analyzers/rules/operators.h"

namespace bwprobe::rules {
namespace {

// Shares of DRAM's rate, from cuDNN 9 and PyTorch 2.11 on an H200.
constexpr double kSlowestRearranging = 0.3;
constexpr double kNormWithChannelsLast = 0.5;

bool has_channels_first(const Operand* tensor) {
  return tensor != nullptr && (tensor->sizes.size() == 4 || tensor->sizes.size() == 5) &&
         tensor->sizes[1] > 1 && tensor->strides[1] > 1;
}

double time_to_rearrange(const Step& step, double bytes) {
  return 2 * bytes / (kSlowestRearranging * step.ceilings().dram(0.5));
}

// All but the longest kernel for each of its results. Its inputs and its result have one each.
void add_conversions(const Step& step, const OpCall& call, Avoidable& fix) {
  const Arithmetic& work = *call.arithmetic;
  std::vector<std::size_t> places = call.places;
  std::erase_if(places, [&](std::size_t place) {
    return step.work[place].kernel == nullptr || !step.work[place].is_timed;
  });
  const std::size_t results = std::max<std::size_t>(work.gradients, 1);
  if (places.size() < results + 2) return;
  std::ranges::stable_sort(places, std::greater(),
                           [&](std::size_t place) { return step.work[place].time; });
  const std::span conversions = std::span(places).subspan(results);
  double time = 0;
  for (const std::size_t place : conversions) time += step.work[place].time;
  const double bytes = work.bytes();
  const double most = time_to_rearrange(step, bytes) +
                      step.ceilings().ramp_ns() * static_cast<double>(conversions.size());
  for (const std::size_t place : conversions) {
    fix.saved[place] = step.work[place].time * std::min(most / std::max(time, 1.0), 1.0);
    fix.dropped.insert(place);
  }
  fix.time_around += step.time_of(call);
  fix.bytes += 2 * bytes;
}

// Its kernels for channels first have one block for each channel, or walk short rows.
double add_batch_norm(const Step& step, const OpCall& call, Avoidable& fix) {
  constexpr std::uint32_t kIsTraining = 5;
  const double passes = call.is_backward ? 5 : is_true(*call.op, kIsTraining) ? 3 : 2;
  const double after = kTooShortNs + passes * bytes_of(*tensor_at(*call.op, 0)) /
                                         (kNormWithChannelsLast * step.ceilings().dram(0.5));
  if (after >= step.time_of(call)) return 0;
  shorten_to(step, call, after, fix);
  return step.time_of(call) - after;
}

std::vector<Lead> channels_first(const Program& program, const Unclaimed&) {
  const Step* step = step_with_operators(program);
  if (step == nullptr) return {};
  const Process& process = *step->timeline().process;
  Avoidable fix;
  const OpCall* first = nullptr;
  double in_norms = 0;
  double in_other_norms = 0;
  for (const OpCall& call : step->operators.calls) {
    const Operand* input = call.arithmetic ? call.arithmetic->left : tensor_at(*call.op, 0);
    if (!has_channels_first(input)) continue;
    const bool is_other_norm = has_in_name(*call.op, {"group_norm"}) ||
                               enclosing(process, *call.op, {"instance_norm"}) != nullptr;
    if (is_convolution(call)) {
      const std::size_t known = fix.saved.size();
      add_conversions(*step, call, fix);
      if (fix.saved.size() > known &&
          (first == nullptr || (first->is_backward && !call.is_backward)))
        first = &call;
    } else if (is_other_norm) {
      // These have no kernel for channels last, so their input and output would be rearranged.
      shorten_to(*step, call, step->time_of(call) + 2 * time_to_rearrange(*step, bytes_of(*input)),
                 fix);
      in_other_norms += step->time_of(call);
    } else if (has_in_name(*call.op, {"batch_norm"}) && input->sizes[0] > 1) {
      in_norms += add_batch_norm(*step, call, fix);
    }
  }
  if (first == nullptr) return {};
  fix.main_place = first->places[0];
  std::optional<Lead> lead = about_step(*step, fix, "tensors have their channels first");
  if (!lead || (in_other_norms > 0 && lead->finding.gain->factor() < kWorthwhile)) return {};
  // The norms can still be fused with what follows them.
  lead->saves.clear();
  for (const std::size_t place : fix.dropped)
    lead->saves[step->work[place].work] = fix.saved[place];
  lead->finding.evidence[0] += fmt::format(
      " cuDNN computes with the channels last, so {} a step only rearrange the convolutions' "
      "inputs and results.",
      format_count(fix.dropped.size(), "kernel"));
  if (in_norms > 0)
    lead->finding.evidence.push_back(fmt::format(
        "{} of that is in batch norms, which are slower in this layout.", format_time(in_norms)));
  const std::size_t rank = first->arithmetic->left->sizes.size();
  // A model refuses a layout that does not fit all its weights.
  const bool has_other_rank = std::ranges::any_of(step->operators.calls, [&](const OpCall& call) {
    return is_convolution(call) && call.arithmetic->left->sizes.size() == (rank == 4 ? 5 : 4);
  });
  lead->finding.fix = fmt::format(
      "call .to(memory_format=torch.channels_last{}) on {}, and on the input of its first "
      "convolution. Where a .view() then fails, use .reshape().",
      rank == 5 ? "_3d" : "",
      has_other_rank ? fmt::format("each of the model's Conv{}d", rank - 2) : "the model");
  return {*lead};
}

}  // namespace

const ProgramRule kChannelsFirst{
    .id = "channels-first", .check = channels_first, .is_about_the_step = true};

}  // namespace bwprobe::rules
