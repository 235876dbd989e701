#include <utility>

#include "analyzers/rules/shared.h"

namespace bwprobe::rules {
namespace {

using LaneAddress = std::pair<std::uint32_t, std::uint64_t>;

// Whether every lane of the warp reads back from shared memory just what it wrote there itself.
bool reads_back_its_own(const AddressSample& sample, const WarpTrace& warp) {
  std::set<LaneAddress> written;
  std::set<LaneAddress> read;
  for (const InstructionTrace& trace : warp.traces) {
    const Instruction& instruction = sample.instructions[trace.instruction];
    if (instruction.space != Space::kShared) continue;
    if (instruction.operation == Operation::kAtomic) return false;
    for (const Request& request : trace.requests) {
      const std::vector<std::uint64_t> addresses = request.addresses();
      auto address = addresses.begin();
      for (std::uint32_t lane = 0; lane < kWarpSize; ++lane) {
        if ((request.lanes >> lane & 1) == 0) continue;
        for (std::uint32_t byte = 0; byte < instruction.width; byte += 4) {
          (instruction.operation == Operation::kStore ? written : read)
              .emplace(lane, *address + byte);
        }
        ++address;
      }
    }
  }
  return written == read;
}

}  // namespace

std::optional<Cause> redundant_staging(const KernelProfile& kernel) {
  const InstructionStats* store = nullptr;
  ReadWrite staged;
  std::uint64_t previous_offset = UINT64_MAX;
  for (const InstructionStats& stats : kernel.instructions) {
    // One instruction that is both a load and a store is cp.async, which needs shared memory.
    if (std::exchange(previous_offset, stats.instruction->offset) == stats.instruction->offset)
      return std::nullopt;
    if (!stats.is(Space::kShared)) continue;
    // A thread's private table, indexed by the data, cannot live in registers.
    if (!stats.lane_stride) return std::nullopt;
    (stats.is(Operation::kLoad) ? staged.read : staged.written) +=
        stats.lanes * stats.instruction->width;
    if (store == nullptr && stats.is(Operation::kStore)) store = &stats;
  }
  if (store == nullptr) return std::nullopt;
  // Each byte that comes in goes through once or twice, and is read back once. More is reuse.
  const double trips = staged.written / kernel.traffic->requested.read;
  const bool passes_through =
      std::abs(staged.read / staged.written - 1) < 0.1 && trips > 0.5 && trips < 2.5;
  const AddressSample& sample = *kernel.group->addresses;
  if (!passes_through || !std::ranges::all_of(sample.warps, [&](const WarpTrace& warp) {
        return reads_back_its_own(sample, warp);
      })) {
    return std::nullopt;
  }

  Finding finding = about_kernel(kernel, "redundant staging through shared memory");
  finding.location = kernel.location_of(*store->instruction);
  finding.evidence = {
      "Each thread reads back only what it stored itself, once: nothing is shared or reused, so "
      "the tile and its barrier only add delay."};
  finding.fix = "keep the value in a register, and drop the tile and the __syncthreads().";
  return Cause{finding, kernel.floor_with_same_threads()};
}

}  // namespace bwprobe::rules
