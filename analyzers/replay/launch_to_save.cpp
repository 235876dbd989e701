#include "analyzers/replay/launch_to_save.h"

#include "analyzers/rules/registry.h"
#include "analyzers/step/step.h"

namespace bwprobe {
namespace {

const char* obstacle_to_saving(const Scope& scope, const KernelProfile& kernel) {
  const KernelGroup& group = *kernel.group;
  if (scope.need_company.contains(&kernel))
    return "it seems to wait for another kernel or for another process";
  if (group.is_parent) return "it launches other kernels from the GPU";
  if (group.is_unsaved) return "it took its usual time only in launches that were not saved";
  return "";
}

}  // namespace

PlaceInProgram Analysis::place_in_program(const KernelProfile& kernel) const {
  PlaceInProgram place{capture_.recording.command, kernel.launch_location().value_or(Location{}),
                       kernel.library, kernel.group->time, kernel.group->launches};
  const Selection all;
  const std::shared_ptr<const Step> step = find_step(capture_, scope_of(all), spans_[0]);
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

LaunchToSave launch_to_save(const Analysis& analysis, const Scope& scope,
                            const KernelProfile& kernel) {
  return {kernel.name, kernel.group->typical_launch, analysis.place_in_program(kernel),
          obstacle_to_saving(scope, kernel)};
}

std::optional<std::string> file_to_edit(const Scope& scope, const KernelProfile& kernel,
                                        const Finding& finding) {
  // The fix for the last is to move the data, which is not in the kernel.
  if (!kernel.library.empty() || *obstacle_to_saving(scope, kernel) != 0 ||
      rules::kernel_rule(finding.id)->check == rules::host_memory_access)
    return std::nullopt;
  const AddressSample* sample = kernel.group->addresses;
  return sample != nullptr && sample->entry.has_line() ? sample->entry.file : "";
}

}  // namespace bwprobe
