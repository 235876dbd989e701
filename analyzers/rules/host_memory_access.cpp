#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

// A warm-up and one real launch make two.
constexpr double kFewestCrossings = 2.5;

// Whether most launches were queued before the one before them was waited for, so that the host
// had no safe moment to change their input.
bool leaves_host_no_turn(const KernelProfile& kernel) {
  const Timeline& timeline = *kernel.timeline;
  const Work* previous = nullptr;
  std::uint64_t unawaited = 0;
  for (const Work& work : timeline.work) {
    if (work.kernel_count == 0 || &timeline.group_of(work.first_kernel) != kernel.group) continue;
    if (previous != nullptr && previous->awaited_at > work.call->start) ++unawaited;
    previous = &work;
  }
  return 2 * unawaited >= kernel.group->launches;
}

double pinned_bytes(const Process& process) {
  double bytes = 0;
  for (const Call& call : process.calls)
    bytes += call.kind == CallKind::kAllocHost ? static_cast<double>(call.amount) : 0;
  return bytes;
}

}  // namespace

// Bytes that cross the link once would cost a copy as much, so only reading them again is a fault.
std::optional<Cause> host_memory_access(const KernelProfile& kernel) {
  const double bytes = kernel.traffic->on_host.read;
  if (bytes == 0 || kernel.costs[Resource::kPcie] < kSaturated / 2 * kernel.time)
    return std::nullopt;
  const double crossings = bytes * static_cast<double>(kernel.group->launches) /
                           std::max(pinned_bytes(*kernel.timeline->process), bytes);
  if ((crossings < kFewestCrossings && !kernel.traffic->repeats_addresses) ||
      !leaves_host_no_turn(kernel))
    return std::nullopt;

  Finding finding = about_kernel(kernel, "input read from host memory");
  const auto load = std::ranges::find_if(kernel.instructions, [](const InstructionStats& stats) {
    return stats.is(Operation::kLoad) && stats.allocation != nullptr && stats.allocation->on_host;
  });
  if (load != kernel.instructions.end()) finding.location = kernel.location_of(*load->instruction);
  finding.evidence = {fmt::format(
      "Each of {} reads {} of mapped host memory over PCIe, which gives {} here. They follow one "
      "another with no wait, so the host does not change it in between.",
      format_count(kernel.group->launches, "launch"), format_bytes(bytes),
      format_bandwidth(kernel.ceilings.pinned_transfer(true)))};
  finding.fix = "copy the data to the GPU once, and give the kernel that copy.";
  finding.measurements = {{"host_bytes", bytes}};
  const double written = kernel.traffic->on_host.written;
  return Cause{
      finding,
      {.only_partly = {Resource::kPcie}, .their_share = written / std::max(bytes, written)}};
}

}  // namespace bwprobe::rules
