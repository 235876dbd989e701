#include "analyzers/rules/launch_advice.h"

#include <fmt/format.h>

#include "analyzers/rules/operators.h"

namespace bwprobe::rules {
namespace {

// Calling a compiled function takes the host as long as so many operators.
constexpr double kCallsOfCompiledStep = 8;
// A loop's body has few operators, and a step goes through it often.
constexpr std::size_t kFewestRoundsOfALoop = 16;

const Step* step_of(const Program& program, const HotRegion& region) {
  return program.step && program.step->repeats.index == region.index ? program.step.get() : nullptr;
}

template <class Predicate>
double calls_from(const HotRegion& region, Predicate is_wanted) {
  return static_cast<double>(std::ranges::count_if(region.work, [&](const Work* work) {
    return work->call->site != kNoIndex &&
           is_wanted(region.timeline().process->sites[work->call->site]);
  }));
}

// A framework's graph holds the model. What is launched around that, such as the choice of the next
// token, is launched as before; and so is the work between runs of steps, such as a prompt's.
double share_in_a_graph(const Program& program, const HotRegion& region) {
  const double with_line =
      calls_from(region, [](const Site& site) { return !site.frames.empty(); });
  const double in_model = calls_from(
      region, [](const Site& site) { return !site.module.empty() || !site.layer.empty(); });
  if (2 * in_model <= with_line) return 1;
  const double share =
      1 - std::max(with_line - in_model, 0.0) / static_cast<double>(region.work.size());
  const Step* step = step_of(program, region);
  if (step == nullptr || step->repeats.length < 4 * static_cast<std::size_t>(kCallsOfCompiledStep))
    return share;
  const auto run = static_cast<double>(step->repeats.steps_in_a_run);
  return std::max(share * (run > 0 ? run / (run + 1) : 1) -
                      kCallsOfCompiledStep / static_cast<double>(step->repeats.length),
                  0.0);
}

bool repeats_few_operators(const Step& step) {
  std::set<std::pair<std::string_view, std::uint32_t>> distinct;
  std::size_t calls = 0;
  for (const OpCall& call : step.operators.calls) {
    if (call.is_backward) continue;
    distinct.emplace(call.op->name, step.work[call.places[0]].work->call->site);
    ++calls;
  }
  // The step that was found may be one round.
  return calls > 0 && (calls >= kFewestRoundsOfALoop * distinct.size() ||
                       step.work.size() <= kFewestRoundsOfALoop);
}

// Most calls come from a few lines, and the usual line runs far less often.
bool has_loop_within_loop(const HotRegion& region) {
  std::map<std::uint32_t, std::size_t> by_site;
  for (const Work* work : region.work) ++by_site[work->call->site];
  std::vector<std::size_t> counts;
  counts.reserve(by_site.size());
  for (const auto& [site, count] : by_site) counts.push_back(count);
  std::ranges::sort(counts);
  std::size_t in_loop = 0;
  for (const std::size_t count : counts)
    in_loop += count >= kFewestRoundsOfALoop * counts[counts.size() / 2] ? count : 0;
  return 2 * in_loop > region.work.size();
}

bool has_batches_of_one(const Step& step) {
  const auto largest = std::ranges::max_element(step.operators.calls, {}, [](const OpCall& call) {
    return is_product(call) ? count_of(*call.arithmetic->right) : 0;
  });
  return largest != step.operators.calls.end() && largest->arithmetic &&
         size_from_end(*largest->arithmetic->left, 1) == 1;
}

std::string fix_in_pytorch(const Step* step, const HotRegion& region) {
  const auto generates = [](const Site& site) {
    return lies_in(site.model, "transformers/generation/");
  };
  if (calls_from(region, generates) > 0) {
    return std::string("pass cache_implementation=\"static\" to generate()") +
           (is_older(*region.timeline().process, "transformers", 4, 47)
                ? ", and set model.forward = torch.compile(model.forward, mode=\"reduce-overhead\")"
                : ", which then compiles each token's step into a CUDA graph, unless the weights "
                  "are quantized or an assistant model is used") +
           (step != nullptr && has_batches_of_one(*step)
                ? ". It has one prompt at a time, so if you have several, pass them as one batch."
                : ".");
  }
  std::string graph =
      "replay the step as a CUDA graph, with torch.compile(mode=\"reduce-overhead\").";
  if ((step == nullptr || step->repeats.is_uneven) && has_loop_within_loop(region))
    return "the launches come from a loop whose rounds differ, so no CUDA graph can hold them. If "
           "its items do not need each other's results, stack them and run its body once, with "
           "masks, torch.where or gather in place of each if and slice.";
  if (step == nullptr || step->operators.calls.empty())
    return graph + " It needs tensors of fixed sizes.";
  const auto uses = [&](std::string_view name) {
    return std::ranges::any_of(step->operators.calls,
                               [&](const OpCall& call) { return has_in_name(*call.op, {name}); });
  };
  if (const bool is_gru = uses("fused_gru_cell"); is_gru || uses("fused_lstm_cell"))
    return fmt::format(
        "a loop calls {0}Cell for each position. If no input depends on an earlier output, call "
        "torch.nn.{0} once, on the whole sequence. Otherwise {1}",
        is_gru ? "GRU" : "LSTM", graph);
  const std::string whole_step =
      "capture the whole step with torch.cuda.graph, on tensors that stay in place, and replay "
      "that. Copy each batch in, keep any .item() outside, and give an Adam capturable=True. "
      "Python's values are frozen, so make a scheduled lr a tensor. torch.compile ";
  if (uses("cudnn_rnn")) return whole_step + "would leave the recurrent layers out.";
  if (has_backward(*step) && !step->has_compiled_part())
    graph = whole_step + "with mode=\"reduce-overhead\" is less work, and gains less.";
  if (step->operators.has_changing_shapes)
    return "its tensors change size from step to step, so first pad them to fixed sizes. Then " +
           graph;
  if (!repeats_few_operators(*step)) return graph;
  return graph +
         " If the launches come from a loop over items that do not need each other's results, it "
         "is better still to stack those, and run it once.";
}

// XLA launches the body of a scan or a while loop anew for each round, inside a range for the loop.
bool is_loop_inside_jit(const HotRegion& region) {
  const auto is_in_loop = [&](const Work* work) {
    return region.timeline().ranges[work->range].path.find("hlo_op=while") != std::string::npos;
  };
  return 2 * std::ranges::count_if(region.work, is_in_loop) > std::ssize(region.work);
}

// Unrolled rounds are fused, which helps kernels that take hardly longer than an empty one.
double kernel_time_saved_by_unrolling(const HotRegion& region) {
  constexpr double kShareSaved = 0.5;
  constexpr double kLongestInEmptyKernels = 2;
  double time = 0;
  for (const Work* work : region.work) {
    for (const KernelRun& run : work->kernels(*region.timeline().process)) {
      const auto own = static_cast<double>(run.duration);
      time += own < kLongestInEmptyKernels * region.ceilings().empty_kernel_ns() ? own : 0;
    }
  }
  return kShareSaved * time;
}

}  // namespace

std::string fix_in_framework(const Program& program, const HotRegion& region) {
  switch (region.timeline().framework) {
    case Framework::kPyTorch:
      return fix_in_pytorch(step_of(program, region), region);
    case Framework::kJax:
      if (is_loop_inside_jit(region))
        return "each round of a loop inside jax.jit is launched by itself. If several calls do not "
               "need each other's results, make them one with jax.vmap. Or, if the number of "
               "rounds is fixed, raise the unroll of lax.scan or fori_loop, as from 1 to 8.";
      return "put this line under jax.jit, best with the whole step: outside it, each operation is "
             "dispatched by itself.";
    default:
      return "";
  }
}

bool has_sizes_from_data(const Program& program, const HotRegion& region) {
  const Step* step = step_of(program, region);
  const Process& process = *region.timeline().process;
  for (std::size_t place = 0; step != nullptr && place < step->work.size(); ++place) {
    const TensorOp* op = step->op_at(place);
    const auto transfers = step->work[place].work->transfers(process);
    if (op == nullptr || transfers.empty() || transfers[0].kind != TransferKind::kDownload)
      continue;
    if (!is_named(*op, {"copy_", "_local_scalar_dense"})) return true;
  }
  return false;
}

std::optional<Location> line_behind_backward(const Program& program, const HotRegion& region) {
  const Step* step = step_of(program, region);
  if (step == nullptr) return std::nullopt;
  std::map<std::pair<std::string_view, std::uint32_t>, std::size_t> counts;
  std::size_t in_backward = 0;
  std::size_t most = 0;
  const StepWork* commonest = nullptr;
  for (const StepWork& work : step->work) {
    in_backward += work.origin.is_backward ? 1 : 0;
    if (!work.origin.line) continue;
    if (const std::size_t count = ++counts[{work.origin.line->file, work.origin.line->line}];
        count > most)
      std::tie(most, commonest) = std::pair(count, &work);
  }
  return 2 * in_backward > step->work.size() && commonest != nullptr ? commonest->origin.line
                                                                     : std::nullopt;
}

double time_saved_by_framework(const Program& program, const HotRegion& region, double by_graph) {
  if (region.timeline().framework != Framework::kJax)
    return share_in_a_graph(program, region) * by_graph;
  // Each operation also uploads its constants, hands its arrays to other threads, and has Python of
  // its own on the same lines.
  std::set<std::pair<std::string_view, std::uint32_t>> dispatching;
  for (const HostRow* row : region.account.recurring_rows({Mechanism::kDispatching})) {
    if (row->location) dispatching.emplace(row->location->file, row->location->line);
  }
  double saved =
      by_graph + (is_loop_inside_jit(region) ? kernel_time_saved_by_unrolling(region) : 0);
  for (const HostRow& row : region.account.rows) {
    const bool is_around_dispatch =
        row.location && dispatching.contains({row.location->file, row.location->line}) &&
        (row.mechanism == Mechanism::kHostComputes ||
         row.mechanism == Mechanism::kHostWaitsForLock);
    saved += is_around_dispatch || row.mechanism == Mechanism::kSmallCopies ? row.time : 0;
  }
  return std::min(saved, region.account.time);
}

}  // namespace bwprobe::rules
