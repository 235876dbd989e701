#include "analyzers/rules/uncoalesced.h"

namespace bwprobe::rules {
namespace {

// A stencil also reads each element several times, but on one line.
bool reads_rows_again(const KernelProfile& kernel) {
  if (kernel.traffic->requested.read <= 1.5 * kernel.traffic->useful.read) return false;
  std::set<std::uint32_t> lines;
  for (const InstructionStats& stats : kernel.instructions) {
    if (stats.is(Space::kGlobal) && stats.is(Operation::kLoad))
      lines.insert(stats.instruction->location.line);
  }
  return lines.size() > 1 || lines.contains(0);
}

}  // namespace

std::optional<Cause> uncoalesced_row_per_thread(const KernelProfile& kernel) {
  auto found =
      uncoalesced_with(kernel, AccessShape::kRowPerThread, "uncoalesced row-per-thread access");
  if (!found) return std::nullopt;
  if (!found->pattern->loops_along_run && found->stride <= kFewElements)
    return piecemeal_access(kernel, *found);
  // A kernel that writes little, or goes over its rows again, is reducing its rows, and cannot
  // simply take a thread per element.
  const bool reduces = kernel.traffic->useful.write_share() < 0.1 || reads_rows_again(kernel);
  // With a thread for each element, each moves one element of every array.
  if (!reduces) {
    found->cause.relief.thread_bytes = found->pattern->worst.instruction->width *
                                       kernel.traffic->useful.total() /
                                       kernel.traffic->useful.written;
  }
  return found->finish(
      fmt::format("Each thread walks its own row: in this {}, neighbouring threads are {} bytes "
                  "apart, and each step moves {}.",
                  found->access, found->stride, found->pattern->worst.instruction->width),
      reduces ? "give neighbouring threads neighbouring elements: one warp per row, then reduce "
                "across the warp."
              : "give neighbouring threads neighbouring elements: one thread per element or, where "
                "each step needs the last, a tile that is transposed in shared memory.");
}

}  // namespace bwprobe::rules
