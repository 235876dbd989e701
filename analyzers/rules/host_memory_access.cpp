#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

// A warm-up and one real launch make two.
constexpr double kFewestCrossings = 2.5;

// Bytes that cross the link once would cost a copy as much, so only reading them again is a fault.
std::optional<Cause> host_memory_access(const KernelProfile& kernel) {
  const double bytes = kernel.traffic->on_host.read;
  if (bytes == 0 || kernel.costs[Resource::kPcie] < kSaturated / 2 * kernel.time)
    return std::nullopt;
  // Unless it waits between the launches, the host has no safe moment to change their input.
  const bool is_unchanged = 2 * kernel.group->unawaited >= kernel.group->launches;
  const std::uint64_t batches = kernel.group->launches - kernel.group->unawaited;
  const bool may_be_refilled = static_cast<double>(batches) > kFewestCrossings;
  // The launches may take turns on all the memory that is pinned.
  const double pinned =
      std::prev(kernel.timeline->pinned_bytes.upper_bound(kernel.group->last_work->call->start))
          ->second;
  const double crossings =
      bytes * static_cast<double>(kernel.group->launches) / std::max(pinned, bytes);
  if (crossings < kFewestCrossings && !(is_unchanged && kernel.traffic->repeats_addresses))
    return std::nullopt;

  Finding finding = about_kernel(kernel, "input read from host memory");
  const auto load = std::ranges::find_if(kernel.instructions, [](const InstructionStats& stats) {
    return stats.is(Operation::kLoad) && stats.allocation != nullptr && stats.allocation->on_host;
  });
  if (load != kernel.instructions.end()) finding.location = kernel.location_of(*load->instruction);
  finding.evidence = {fmt::format(
      "Each of {} reads {} of mapped host memory over PCIe, which gives {} here. {}",
      format_count(kernel.group->launches, "launch"), format_bytes(bytes),
      format_bandwidth(kernel.ceilings.pinned_transfer(true)),
      !is_unchanged ? "Whether the host changes it in between cannot be seen."
      : may_be_refilled
          ? fmt::format("They come in {} batches with no wait inside, so the host can change it "
                        "only between those.",
                        batches)
          : "They follow one another with no wait, so the host does not change it in between.")};
  finding.is_certain = is_unchanged;
  finding.fix = fmt::format(
      "{}copy the data to the GPU {}, and give the kernel that copy.",
      is_unchanged ? "" : "if it stays the same, ",
      is_unchanged && may_be_refilled ? "each time that the host has filled it" : "once");
  finding.measurements = {{"host_bytes", bytes}};
  const double written = kernel.traffic->on_host.written;
  const double share_of_copies =
      is_unchanged && may_be_refilled
          ? static_cast<double>(batches) / static_cast<double>(kernel.group->launches)
          : 0;
  return Cause{
      .finding = finding,
      .relief = {.only_partly = {Resource::kPcie},
                 .their_share = std::max(written / std::max(bytes, written), share_of_copies)},
      .gain_to_warn = is_unchanged ? kWorthwhile : kNeverAWarning};
}

}  // namespace

const KernelRule kHostMemoryAccess{.id = "host-memory-access",
                                   .check = host_memory_access,
                                   .lowers = {Resource::kPcie, Resource::kL2},
                                   .is_mended_by_host = true,
                                   .needs = {View::kAddresses}};

}  // namespace bwprobe::rules
