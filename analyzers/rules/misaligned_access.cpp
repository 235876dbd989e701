#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

// Rows of an odd length would each begin at another.
bool has_one_offset(const AddressSample& sample, const InstructionStats& access) {
  std::set<std::uint64_t> offsets;
  for (const WarpTrace& warp : sample.warps) {
    for (const InstructionTrace& trace : warp.traces) {
      const Request& request = trace.requests[0];
      if (trace.instruction == access.index && (request.lanes & 1) != 0)
        offsets.insert(request.first % kSectorBytes);
    }
  }
  return offsets.size() == 1 && !offsets.contains(0);
}

std::optional<Cause> misaligned_access(const KernelProfile& kernel) {
  constexpr double kNoticeableWaste = 0.03;
  const auto worst =
      std::ranges::find(kernel.patterns, AccessShape::kMisaligned, &AccessPattern::shape);
  double sectors = 0;
  double wasted = 0;
  for (const AccessPattern& pattern : kernel.patterns) {
    sectors += pattern.cost.sectors;
    if (pattern.shape == AccessShape::kMisaligned) wasted += pattern.cost.wasted_sectors;
  }
  if (worst == kernel.patterns.end() || wasted < kNoticeableWaste * sectors) return std::nullopt;

  const Instruction& instruction = *worst->worst.instruction;
  const std::uint64_t offset = std::ranges::min(worst->worst.example->addresses()) % kSectorBytes;
  Finding finding = about_kernel(kernel, "misaligned access");
  finding.location = kernel.location_of(instruction);
  finding.evidence = {fmt::format(
      "A warp's {} {}, so it touches {} sectors where {} would do.", noun_of(instruction.operation),
      offset != 0 ? fmt::format("begins {} bytes into a 32-byte sector", offset)
                  : "spans rows that begin inside a 32-byte sector",
      format_number(worst->cost.sectors / worst->requests),
      format_number((worst->cost.sectors - worst->cost.wasted_sectors) / worst->requests))};
  finding.fix =
      has_one_offset(*kernel.group->addresses, worst->worst)
          ? "start the array on a multiple of 32 bytes: pad what comes before it."
          : "start each row on a multiple of 32 bytes: pad the rows, or use cudaMallocPitch.";
  finding.measurements = {{"offset_bytes", offset}};
  // A stencil's loads begin at several offsets, of which padding can mend only one.
  const double reads =
      std::max(kernel.traffic->requested.total() / kernel.traffic->useful.total(), 1.0);
  return Cause{finding,
               {.gives_threads_more = true, .waste = Waste{.cached_sectors = wasted / reads}}};
}

}  // namespace

const KernelRule kMisalignedAccess{
    .id = "misaligned-access",
    .check = misaligned_access,
    .lowers = kMemoryPath,
    .needs = {View::kAddresses},
    .fix_for_caller =
        "let the array, slice or row begin at a multiple of 128 bytes; pad the rows if need be"};

}  // namespace bwprobe::rules
