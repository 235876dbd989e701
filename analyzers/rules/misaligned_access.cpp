#include "analyzers/rules/wording.h"

namespace bwprobe::rules {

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
      "start each array and each row on a multiple of 32 bytes: pad the header, or use "
      "cudaMallocPitch.";
  finding.measurements = {{"offset_bytes", offset}};
  return Cause{finding, {.gives_threads_more = true, .waste = Waste{.cached_sectors = wasted}}};
}

}  // namespace bwprobe::rules
