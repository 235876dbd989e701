#include "analyzers/judgement/plan.h"

#include "analyzers/rules/between_kernels.h"

namespace bwprobe {
namespace {

// A region that is so much longer or shorter than all the steps is another part of the program.
constexpr double kMostOtherLength = 4;

struct KernelInStep {
  std::vector<std::size_t> places;
  double total = 0;  // Of all its launches, in the step or not.
  bool is_of_library = false;
};

std::map<std::string_view, KernelInStep> kernels_by_name(const Program& program) {
  std::map<std::string_view, KernelInStep> kernels;
  const Step& step = *program.step;
  for (std::size_t place = 0; place < step.work.size(); ++place) {
    if (const KernelProfile* kernel = step.work[place].kernel)
      kernels[kernel->name].places.push_back(place);
  }
  for (const KernelProfile* kernel : program.kernels) {
    KernelInStep& one = kernels[kernel->name];
    one.total += static_cast<double>(kernel->group->total);
    one.is_of_library = !kernel->library.empty();
  }
  return kernels;
}

std::optional<Gain> gain_for_step(const Step& step, const KernelInStep& kernel,
                                  const Finding& finding) {
  if (kernel.places.empty()) return std::nullopt;
  const double share =
      std::min(finding.time_saved / std::max(kernel.total, 1.0), 1 - 1 / finding.gain->factor());
  StepEdit edit;
  for (const std::size_t place : kernel.places) edit.saved[place] = share * step.work[place].time;
  return Gain{step.time, step.time - std::clamp(step.saving_of(edit), 0.0, step.time - 1),
              Gain::Of::kStep};
}

}  // namespace

void add_step_gains(const Program& program, std::vector<Finding>& findings) {
  if (!program.step || !program.step->is_main_work()) return;
  const Step& step = *program.step;
  const auto steps = static_cast<double>(step.repeats.count());
  std::map<std::string_view, KernelInStep> kernels = kernels_by_name(program);
  for (Finding& finding : findings) {
    if (!finding.gain || finding.severity == Severity::kError) continue;
    const Gain& gain = *finding.gain;
    if (gain.of == Gain::Of::kStep) {
      finding.step_gain = gain;
    } else if (gain.of == Gain::Of::kRegion) {
      const double length = gain.before / (steps * step.time);
      if (length > kMostOtherLength || length < 1 / kMostOtherLength) continue;
      finding.step_gain = {step.time, step.time / gain.factor(), Gain::Of::kStep};
      finding.time_saved = steps * (step.time - finding.step_gain->after);
    } else if (finding.kernel) {
      const KernelInStep& kernel = kernels[*finding.kernel];
      finding.step_gain = gain_for_step(step, kernel, finding);
      if (!finding.step_gain || !kernel.is_of_library) continue;
      finding.time_saved = steps * (step.time - finding.step_gain->after);
      if (finding.time_saved < rules::kShareWorthAWarning * steps * step.time)
        finding.severity = Severity::kNote;
    }
  }
}

}  // namespace bwprobe
