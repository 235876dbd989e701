#include "analyzers/rules/operators.h"

namespace bwprobe::rules {
namespace {

std::string_view library_of(const Step& step, std::span<const std::size_t> sequence) {
  for (const std::size_t place : sequence) {
    if (step.at(place).kernel != nullptr) return step.at(place).kernel->library;
  }
  return {};
}

// It works on lists of parameters.
bool is_of_optimizer(const Step& step, const Avoidable& avoidable) {
  const std::size_t place = avoidable.sequences[0][0];
  const std::string& module = step.work[place].origin.module;
  const TensorOp* op = step.op_at(place);
  return is_optimizer(module) ||
         (op != nullptr && !module.empty() && has_in_name(*op, {"_foreach_"}));
}

// Empty if only the compiler fuses these.
std::string fused_operator_for(const Step& step, const Avoidable& avoidable) {
  const Process& process = *step.timeline().process;
  const auto forward = std::ranges::find_if(avoidable.sequences, [&](const auto& sequence) {
    return !step.work[sequence[0]].origin.is_backward;
  });
  if (forward == avoidable.sequences.end()) return "";
  const auto count = [&](std::string_view operation) {
    return std::ranges::count(*forward, operation, [&](std::size_t place) -> std::string_view {
      return step.work[place].operation;
    });
  };
  const std::string& module = step.work[forward->front()].origin.module;
  // Adagrad takes the argument too, and then refuses a GPU's tensors.
  if (module == "Adam" || module == "AdamW" || module == "SGD")
    return fmt::format("pass fused=True to {}.", module);
  if (is_of_optimizer(step, avoidable))
    return "make step = torch.compile(optimizer.step), and call that. If a scheduler changes lr, "
           "make lr a tensor, or each change compiles anew.";
  if (count("mean") == 1 && count("var") == 0 && count("pow") == 1 && count("rsqrt") == 1 &&
      !is_older(process, "PyTorch", 2, 9))
    return fmt::format(
        "have {} return torch.nn.functional.rms_norm(x, weight.shape, weight.to(x.dtype), eps), "
        "which is one kernel each way.",
        module.empty() ? "the function" : module + ".forward");
  if (count("mean") + count("var") == 2 && count("rsqrt") + count("sqrt") == 1)
    return "if this is a layer norm or a group norm, use the one in torch.nn.functional; otherwise "
           "torch.compile.";
  return "";
}

std::string compiler_for(const Step& step, const Avoidable& avoidable) {
  if (step.has_compiled_part())
    return "these run outside the compiled part: move them into one function with it, and wrap "
           "that in torch.compile.";
  std::set<std::string_view> modules;
  for (const auto& sequence : avoidable.sequences)
    modules.insert(step.work[sequence[0]].origin.module);
  const bool trains =
      std::ranges::any_of(step.work, [](const StepWork& work) { return work.origin.is_backward; });
  if (modules.contains(""))
    return modules.size() == 1 || !trains
               ? "compile the function with torch.compile, which fuses these."
               : "put the model and its loss in one function, and wrap that in "
                 "torch.compile, which fuses these.";
  return fmt::format("compile {} with torch.compile, which fuses these.",
                     modules.size() == 1 ? *modules.begin() : "the model");
}

std::string fix_for_chains(const Step& step, const Avoidable& avoidable) {
  const std::string_view library = library_of(step, avoidable.sequences[0]);
  if (library == "PyTorch" ||
      (library == "cuDNN" && step.timeline().framework == Framework::kPyTorch))
    return fused_operator_for(step, avoidable);
  if (library == "torch.compile")
    return "compile these as one graph: fullgraph=True shows where it breaks.";
  if (library == "CuPy")
    return "put the formula in a function with @cupy.fuse, or in an ElementwiseKernel.";
  if (library == "JAX") return "put these in one function with jax.jit.";
  if (library == "Thrust" || library == "CUB")
    return "make one call, with a transform_iterator in place of each earlier pass.";
  return "do their work in one kernel, and keep the values between them in registers.";
}

std::optional<Lead> about_chains(const Step& step, const Avoidable& avoidable, std::string fix) {
  std::optional<Lead> lead = about_step(step, avoidable, "kernels that could be one");
  if (!lead) return lead;
  lead->finding.evidence[0] += fmt::format(
      " {} hand their results to each other through memory, which moves {} that fused kernels "
      "would keep on the chip.",
      format_count(avoidable.saved.size(), "kernel"), format_bytes(avoidable.bytes));
  add_sequences(step, avoidable, lead->finding);
  if (!avoidable.is_certain)
    lead->finding.evidence.emplace_back(
        "One of them reduces, so this holds only if each of its results is used with the "
        "elements that it came from.");
  lead->finding.fix = std::move(fix);
  return lead;
}

std::vector<Lead> unfused_kernels(const Program& program, const Unclaimed& unclaimed) {
  const Step* step = followed_step(program);
  if (step == nullptr) return {};
  std::vector<Chain> chains = find_chains(*step, unclaimed.avoided_work);
  // No compiler takes sparse gradients.
  std::erase_if(chains, [&](const Chain& chain) {
    return step->work[chain.members[0]].origin.module == "SparseAdam";
  });
  std::map<std::string, Avoidable> by_owner;
  const auto owner = [&](const Chain& chain) {
    return owner_of(step->work[chain.members[0]].origin);
  };
  for (const Chain& chain : chains) by_owner[owner(chain)].add(*step, chain);
  std::vector<Lead> leads;
  std::set<std::string> for_compiler;
  for (const auto& [name, avoidable] : by_owner) {
    if (std::string fix = fix_for_chains(*step, avoidable); fix.empty()) {
      for_compiler.insert(name);
    } else if (std::optional<Lead> lead = about_chains(*step, avoidable, std::move(fix))) {
      leads.push_back(std::move(*lead));
    }
  }
  // One edit fuses them all, so they are one finding, on the line of the costliest in forward.
  std::ranges::stable_sort(chains, std::greater(), [&](const Chain& chain) {
    return std::pair(!step->work[chain.members[0]].origin.is_backward,
                     chain.time - chain.fused_time);
  });
  Avoidable compiled;
  for (const Chain& chain : chains) {
    if (!for_compiler.contains(owner(chain)) || !chain.is_certain) continue;
    if (!compiled.main_place) compiled.main_place = chain.members[0];
    compiled.add(*step, chain);
  }
  if (std::optional<Lead> lead = about_chains(*step, compiled, compiler_for(*step, compiled)))
    leads.push_back(std::move(*lead));
  return leads;
}

}  // namespace

const ProgramRule kUnfusedKernels{.id = "unfused-kernels",
                                  .check = unfused_kernels,
                                  .needs = {View::kAddresses},
                                  .is_about_the_step = true};

}  // namespace bwprobe::rules
