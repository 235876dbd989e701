#pragma once

#include <memory>

#include "analyzers/step/flow.h"
#include "analyzers/step/origin.h"
#include "analyzers/step/overlap.h"
#include "analyzers/step/pace.h"

namespace bwprobe {

// One call of the step or, if its bytes were followed, one node of a graph.
struct StepWork {
  const Work* work;
  const KernelProfile* kernel;  // Null for a copy, a memset or a graph.
  double time = 0;              // In a typical step.
  bool is_timed = true;         // Unless the program times other work and not this.
  bool follows_timer = false;   // A timer starts or stops between it and the work before.
  Origin origin;
  std::string operation;  // "mul", "memset", or the kernel's name.
};

// One warm step of the work that a program repeats.
struct Step {
  [[nodiscard]] const Timeline& timeline() const { return repeats.timeline(); }
  // The work at a place in the flow, which goes on into the next step.
  [[nodiscard]] const StepWork& at(std::size_t place) const { return work[place % work.size()]; }
  // Whether it is one copy within the GPU's memory, whose bytes were followed.
  [[nodiscard]] bool copies_on_gpu(std::size_t place) const {
    const auto transfers = work[place].work->transfers(*timeline().process);
    return transfers.size() == 1 && transfers[0].kind == TransferKind::kOnDevice &&
           flow->nodes[place].seen->is_transfer() && flow->nodes[place].read > 0;
  }
  [[nodiscard]] CeilingModel ceilings() const {
    return timeline().ceilings(timeline().first_device());
  }
  // The innermost at a place; null if it is in none.
  [[nodiscard]] const TensorOp* op_at(std::size_t place) const {
    const CallInOp* call = operators.by_place[place];
    return call == nullptr ? nullptr : &timeline().process->tensor_ops[call->op];
  }
  [[nodiscard]] double time_of(const OpCall& call) const;
  // The nanoseconds by which a fix shortens each step.
  [[nodiscard]] double saving_of(const StepEdit& edit) const;
  [[nodiscard]] bool is_main_work() const;
  // Whether torch.compile made some of its kernels.
  [[nodiscard]] bool has_compiled_part() const;

  Repeats repeats;
  std::vector<StepWork> work;
  // The mean, from one step to the next or, if only a part of it is timed, of the part.
  double time = 0;
  StepPace pace;
  bool is_partly_timed = false;
  bool is_from_python = false;
  double share = 0;            // Of the GPU's time, over all the steps.
  std::unique_ptr<Flow> flow;  // Null if its bytes were not followed.
  StepOperators operators;
  std::vector<Queueing> queueing;  // For each place.
};

// Of the first process. Null if that repeats nothing.
std::shared_ptr<const Step> find_step(const Capture& capture, const Scope& scope,
                                      const SpanIndex& index);

}  // namespace bwprobe
