#include "analyzers/replay/launch_to_save.h"

#include "analyzers/step/step.h"

namespace bwprobe {
namespace {

PlaceInProgram place_in_program(const Analysis& analysis, const KernelProfile& kernel) {
  const Capture& capture = analysis.capture();
  PlaceInProgram place{capture.recording.command, kernel.launch_location().value_or(Location{}),
                       kernel.library, kernel.group->time, kernel.group->launches};
  const Selection all;
  const std::shared_ptr<const Step> step =
      find_step(capture, analysis.scope_of(all), analysis.spans()[0]);
  if (!step) return place;
  for (const StepWork& one : step->work) {
    for (std::uint32_t i = 0; one.is_timed && i < one.work->kernel_count; ++i) {
      const KernelGroup& group = step->timeline().group_of(one.work->first_kernel + i);
      place.launches_in_step += group.shape == kernel.group->shape ? 1 : 0;
    }
  }
  place.step_time = static_cast<Time>(step->time);
  return place;
}

}  // namespace

LaunchToSave launch_to_save(const Analysis& analysis, const Scope& scope,
                            const KernelProfile& kernel) {
  return {kernel.name, kernel.group->typical_launch, place_in_program(analysis, kernel),
          std::string(scope.obstacle_to_saving(kernel))};
}

std::vector<LaunchOfFinding> launches_of_findings(const Analysis& analysis,
                                                  const Selection& selection,
                                                  bool (*is_wanted)(const Finding&)) {
  const Diagnosis diagnosis = analysis.diagnose(selection);
  const Scope scope = analysis.scope_of(selection);
  std::vector<LaunchOfFinding> found;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.is_ignored || !is_wanted(finding)) continue;
    const auto row = std::ranges::find_if(diagnosis.kernels, [&](const KernelRow& one) {
      return one.findings.contains(key_of(finding));
    });
    const auto kernel = std::ranges::find_if(scope.kernels, [&](const KernelProfile* one) {
      return row != diagnosis.kernels.end() && one->signature == row->full_name &&
             one->shape().grid == row->grid && one->shape().block == row->block;
    });
    if (kernel == scope.kernels.end() || !(*kernel)->library.empty()) continue;
    const AddressSample* sample = (*kernel)->group->addresses;
    found.push_back({finding, launch_to_save(analysis, scope, **kernel), (*kernel)->shape(),
                     sample == nullptr ? 0 : sample->footprint.writing_blocks});
  }
  return found;
}

}  // namespace bwprobe
