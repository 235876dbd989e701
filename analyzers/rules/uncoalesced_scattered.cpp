#include "analyzers/rules/uncoalesced.h"

namespace bwprobe::rules {
namespace {

// Only an index that the kernel loads from global memory is the caller's to put in order. Without
// the code, a store from a kernel that has shared memory may be a sort's own.
bool has_index_from_caller(const KernelProfile& kernel, const InstructionStats& access) {
  if (kernel.group->addresses->outline.empty())
    return !access.is(Operation::kStore) || kernel.shape().shared_bytes == 0;
  return access.is_gather && access.index_source->space == Space::kGlobal &&
         access.index_source->operation == Operation::kLoad;
}

// The indices are all that it reads, as in a histogram, so sorting them would be the harder job.
bool only_counts(const KernelProfile& kernel, const InstructionStats& access) {
  return access.is(Operation::kAtomic) &&
         std::ranges::none_of(kernel.instructions, [&](const InstructionStats& other) {
           return other.is(Space::kGlobal) && other.is(Operation::kLoad) &&
                  other.lane_stride != 0 && access.index_source != nullptr &&
                  other.instruction->location != access.index_source->location;
         });
}

// In order, a warp's atomics would all meet at one address.
bool updates_few_elements(const AccessPattern& pattern) {
  const InstructionStats& access = pattern.worst;
  return access.is(Operation::kAtomic) && pattern.lanes * access.instruction->width >=
                                              kWarpSize * static_cast<double>(access.array_bytes);
}

// At best, all the launches of this shape use the same indices, and so share one sort.
void allow_for_the_sort(const KernelProfile& kernel, const AccessPattern& pattern, Cause& cause) {
  // Four passes read and write an index and its place, at about half the speed of a copy.
  constexpr double kBytesToSortAnIndex = 128;
  const double indices = std::min(pattern.lanes, kernel.traffic->useful.read / sizeof(int));
  const double sort = kShortestSortNs + indices * kBytesToSortAnIndex / kernel.ceilings.dram(0.5);
  const double left =
      kernel.time / kWorthwhile - sort / static_cast<double>(kernel.group->launches);
  const double gain_that_pays = left > 0 ? kernel.time / left : kNeverAWarning;
  if (gain_that_pays <= cause.gain_to_warn) return;
  cause.gain_to_warn = gain_that_pays;
  cause.finding.evidence.push_back(
      fmt::format("The gain leaves out the sort, which would take about {}, for {}.",
                  format_time(sort), format_count(kernel.group->launches, "launch")));
}

std::optional<Cause> uncoalesced_scattered(const KernelProfile& kernel) {
  if (is_quicker_than_a_sort(kernel)) return std::nullopt;
  auto found = uncoalesced_with(kernel, AccessShape::kScattered, "uncoalesced scattered access");
  if (!found || !has_index_from_caller(kernel, found->pattern->worst)) return std::nullopt;
  const AccessPattern& pattern = *found->pattern;
  if (only_counts(kernel, pattern.worst) || updates_few_elements(pattern)) return std::nullopt;
  // Sorting cannot help lanes that are in order already.
  if (found->stride == 0 && std::ranges::is_sorted(pattern.worst.example->addresses()))
    return std::nullopt;
  // Indices in order still leave some sectors partly used.
  found->cause.gain_to_warn = gain_to_warn_of_ordinary_code(kernel);
  allow_for_the_sort(kernel, pattern, found->cause);
  const std::string order =
      found->stride == 0
          ? fmt::format("The addresses of this {} follow no stride", found->access)
          : fmt::format(
                "By the indices that this {} is given, neighbouring threads are {} bytes apart",
                found->access, found->stride);
  return found->finish(
      fmt::format("{}: a warp touches {:.0f} sectors for bytes that would fit in {:.0f}.", order,
                  pattern.cost.sectors / pattern.requests,
                  (pattern.cost.sectors - pattern.cost.wasted_sectors) / pattern.requests),
      "if the order of the work is free, sort or bucket the indices, or reorder the data, so that "
      "neighbouring threads use nearby elements.");
}

}  // namespace

const KernelRule kUncoalescedScattered{
    .id = "uncoalesced-scattered",
    .check = uncoalesced_scattered,
    .lowers = kLayout,
    .fix_for_caller =
        "sort the indices, or reorder the data, so that neighbouring indices are close"};

}  // namespace bwprobe::rules
