#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

// A warm-up and one real launch make two.
constexpr double kFewestCrossings = 2.5;

std::vector<const Work*> launches_of(const KernelProfile& kernel) {
  std::vector<const Work*> launches;
  for (const Work& work : kernel.timeline->work) {
    if (work.kernel_count > 0 && &kernel.timeline->group_of(work.first_kernel) == kernel.group)
      launches.push_back(&work);
  }
  return launches;
}

// Whether most launches were queued before the one before them was waited for, so that the host
// had no safe moment to change their input.
bool leaves_host_no_turn(const KernelProfile& kernel, const std::vector<const Work*>& launches) {
  std::uint64_t unawaited = 0;
  for (std::size_t i = 1; i < launches.size(); ++i)
    unawaited += launches[i - 1]->awaited_at > launches[i]->call->start ? 1 : 0;
  return 2 * unawaited >= kernel.group->launches;
}

double bytes_pinned_at(const Process& process, const Call& moment) {
  std::map<std::uint64_t, double> sizes;  // By address.
  for (const Call& call : std::span(process.calls.data(), &moment)) {
    if (call.kind == CallKind::kAllocHost) sizes[call.object] = static_cast<double>(call.amount);
    if (call.kind == CallKind::kFree) sizes.erase(call.object);
  }
  double bytes = 0;
  for (const auto& entry : sizes) bytes += entry.second;
  return bytes;
}

}  // namespace

// Bytes that cross the link once would cost a copy as much, so only reading them again is a fault.
std::optional<Cause> host_memory_access(const KernelProfile& kernel) {
  const double bytes = kernel.traffic->on_host.read;
  if (bytes == 0 || kernel.costs[Resource::kPcie] < kSaturated / 2 * kernel.time)
    return std::nullopt;
  const std::vector<const Work*> launches = launches_of(kernel);
  if (launches.empty() || !leaves_host_no_turn(kernel, launches)) return std::nullopt;
  // The launches may take turns on all the memory that is pinned.
  const double pinned = bytes_pinned_at(*kernel.timeline->process, *launches.back()->call);
  const double crossings =
      bytes * static_cast<double>(kernel.group->launches) / std::max(pinned, bytes);
  if (crossings < kFewestCrossings && !kernel.traffic->repeats_addresses) return std::nullopt;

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
