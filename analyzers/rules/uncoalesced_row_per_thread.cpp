#include "analyzers/kernels/in_flight.h"
#include "analyzers/kernels/thread_loops.h"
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

// Rows that are read more often than this are those of many threads.
constexpr double kMostPasses = 8;
// With fewer steps, a group of lanes spends more on finding its row and reducing than on the row.
constexpr std::uint64_t kFewestStepsOfLane = 2;
// Measured on short rows: the groups are still uneven, and wait for each index.
constexpr double kMostGainOfShortRows = 1.3;

bool belongs_to_one_thread(const KernelProfile& kernel, const AccessPattern& rows) {
  return has_distinct_lanes(rows) &&
         rows.cost.bytes <= kMostPasses * kernel.traffic->useful.total();
}

// Whether a load that is in order now would go down a column if x and y were swapped.
bool has_rows_along_y(const KernelProfile& kernel, const AccessPattern& rows) {
  const std::vector<WarpTrace>& warps = kernel.group->addresses->warps;
  const double rows_of_a_warp = std::max(1.0 * kWarpSize / kernel.shape().block.x, 1.0);
  return warps.size() > 1 && std::ranges::any_of(kernel.patterns, [&](const AccessPattern& other) {
           const InstructionTrace* first = trace_of(warps[0], other.worst.index);
           const InstructionTrace* second = trace_of(warps[1], other.worst.index);
           if (other.is_uncoalesced() || !other.worst.is(Operation::kLoad) ||
               2 * other.requests < rows.requests || first == nullptr || second == nullptr)
             return false;
           const auto [low, high] =
               std::minmax(first->requests[0].first, second->requests[0].first);
           return static_cast<double>(high - low) >= kSectorBytes * rows_of_a_warp;
         });
}

// Lanes that share several loads in each step would then each have their own few, far apart.
bool shares_most_loads(const KernelProfile& kernel, const AccessPattern& rows) {
  constexpr double kSeveral = 4;
  return std::ranges::any_of(kernel.patterns, [&](const AccessPattern& other) {
    return other.worst.lane_stride == 0 && other.requests > kSeveral * rows.requests;
  });
}

// The threads along y share a row, so as neighbours they would share each load.
std::optional<Cause> swapped_axes(const KernelProfile& kernel, Uncoalesced found) {
  if (kernel.shape().block.y == 1 || !found.pattern->neighbour_warp_repeats ||
      found.pattern->worst.index_source != nullptr || has_rows_along_y(kernel, *found.pattern))
    return std::nullopt;
  // The same loads remain, with one sector each.
  found.cause.relief.only_partly = {Resource::kL1};
  found.cause.relief.their_share = 2 * found.pattern->requests / found.pattern->cost.sectors;
  found.cause.relief.share_of_launch = kernel.group->counters != nullptr
                                           ? share_of_same_trips(kernel)
                                           : found.cause.relief.their_share;
  return found.finish(
      fmt::format("threadIdx.x picks the row: in this {}, neighbouring threads are {} bytes apart, "
                  "while the threads along y read the same element.",
                  found.access, found.stride),
      "swap the roles of threadIdx.x and threadIdx.y, so that y picks the row.");
}

Cause short_rows(Uncoalesced found, std::uint64_t elements, Split split) {
  const std::uint64_t lanes =
      std::bit_floor(std::max<std::uint64_t>(elements / kFewestStepsOfLane, 4));
  found.cause.relief.share_of_launch = 1 / kMostGainOfShortRows;
  return found.finish(
      fmt::format("Each thread walks its own row of about {} elements, so neighbouring threads are "
                  "far apart in this {}.",
                  elements, found.access),
      fmt::format("{}give each row {} neighbouring lanes, and {} across them. The rows are too "
                  "short for a whole warp.",
                  split == Split::kUnknown ? "if a row's steps can be taken in any order, " : "",
                  lanes, split == Split::kAsScan ? "scan" : "reduce"));
}

std::string describe_walk(const Uncoalesced& found) {
  return fmt::format(
      "Each thread walks its own row: in this {}, neighbouring threads are {} bytes apart, and "
      "each step moves {}.",
      found.access, found.stride, found.pattern->worst.instruction->width);
}

// The threads keep their rows, and so their trips, and the SMs without work stay so.
Cause rows_in_order(const KernelProfile& kernel, Uncoalesced found) {
  Relief& relief = found.cause.relief;
  relief.adds_threads = false;
  relief.share_of_launch = share_of_same_trips(kernel);
  // Lanes that are at different steps stay apart in any layout.
  const bool are_in_step = 2 * found.pattern->lanes > kWarpSize * found.pattern->requests;
  found.cause.gain_to_warn = are_in_step ? kClearlyWorthwhile : kNeverAWarning;
  return found.finish(describe_walk(found) + " Each step needs the last.",
                      "store the array transposed, so that each step's elements are adjacent; or "
                      "move tiles of it that are transposed in shared memory.");
}

const char* fix_for_rows(Split split, bool reduces) {
  if (split == Split::kAsScan)
    return "give neighbouring threads neighbouring elements: one warp per row, with a scan across "
           "the warp for the running total.";
  if (split == Split::kWithTotals || (split == Split::kFree && reduces))
    return "give neighbouring threads neighbouring elements: one warp per row, then reduce any sum "
           "across the warp.";
  if (split == Split::kFree)
    return "give neighbouring threads neighbouring elements: one thread per element.";
  return reduces ? "give neighbouring threads neighbouring elements: one warp per row, then reduce "
                   "any sum across the warp. Where each step needs the last, store the array "
                   "transposed instead."
                 : "give neighbouring threads neighbouring elements: one thread per element or, "
                   "where each step needs the last, a tile that is transposed in shared memory.";
}

std::optional<Cause> uncoalesced_row_per_thread(const KernelProfile& kernel) {
  auto found =
      uncoalesced_with(kernel, AccessShape::kRowPerThread, "uncoalesced row-per-thread access");
  if (!found) return std::nullopt;
  if (!found->pattern->loops_along_run && found->stride <= kFewElements)
    return piecemeal_access(kernel, *found);
  if (!belongs_to_one_thread(kernel, *found->pattern)) return swapped_axes(kernel, *found);
  // If the walk along the row was unrolled whole, a loop round it goes from row to row.
  const Split split = found->pattern->loops_along_run
                          ? split_of_loop_with(kernel, found->pattern->worst)
                          : Split::kUnknown;
  if (split == Split::kNone) return rows_in_order(kernel, *found);
  // Rows of uneven length cannot be transposed as they are, nor a recurrence shared by a warp.
  if (found->pattern->ragged_row > 0 && split_of_main_loops(kernel) == Split::kNone)
    found->cause.gain_to_warn = kNeverAWarning;
  if (shares_most_loads(kernel, *found->pattern)) return std::nullopt;
  // A kernel that writes little, or goes over its rows again, is reducing its rows, and cannot
  // simply take a thread per element.
  const bool reduces = kernel.traffic->useful.write_share() < 0.1 || reads_rows_again(kernel);
  const std::uint64_t elements = found->stride / found->pattern->worst.instruction->width;
  if ((reduces || found->pattern->ragged_row > 0) && elements < kFewestStepsOfLane * kWarpSize) {
    if (!found->pattern->worst.is(Operation::kLoad)) return std::nullopt;
    return short_rows(*found, elements, split);
  }
  // With a thread for each element, each moves one element of every array.
  if (!reduces) {
    found->cause.relief.thread_bytes = found->pattern->worst.instruction->width *
                                       kernel.traffic->useful.total() /
                                       kernel.traffic->useful.written;
  }
  return found->finish(describe_walk(*found), fix_for_rows(split, reduces));
}

}  // namespace

const KernelRule kUncoalescedRowPerThread{.id = "uncoalesced-row-per-thread",
                                          .check = uncoalesced_row_per_thread,
                                          .lowers = kLayout | Resources{Resource::kBlockStarts},
                                          .fix_in_triton = kRunAlongAdjacent,
                                          .fix_for_caller = kStoreAdjacent};

}  // namespace bwprobe::rules
