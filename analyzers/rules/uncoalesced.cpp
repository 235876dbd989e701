#include "analyzers/rules/uncoalesced.h"

namespace bwprobe::rules {
namespace {

constexpr double kNoticeableWaste = 0.2;
constexpr double kFewestPasses = 2;
// A request with less waste than this waits little longer than a coalesced one.
constexpr double kWasteOfLoneWords = 7.0 / 8;

// SMs that had work are then idle because a few threads take long, and those stay the longest.
bool has_long_tail(const KernelProfile& kernel) {
  return 2 * kernel.share(Metric::kSmActivePercent).value_or(1) <
         kernel.occupancy.busy_sms / kernel.device->sm_count;
}

// Only where sectors queue; and not if each thread uses all of its own, whose rest is in L1.
double share_of_shorter_trips(const KernelProfile& kernel, const Accesses& mended, bool is_dense) {
  if (is_dense) return 0;
  if (!kernel.stalls) return 1;
  const double queueing = time_on(kernel, mended, {Mechanism::kWastedBytes, Mechanism::kAtomics});
  const double waiting = time_on(kernel, mended, {Mechanism::kMemoryLatency});
  return std::min(queueing / std::max(waiting, 1.0), 1.0);
}

}  // namespace

bool lacks_threads(const KernelProfile& kernel) {
  constexpr double kFew = 0.15;
  constexpr double kIdle = 0.45;
  if (kernel.occupancy.busy_sms < kFew / 2 * kernel.device->sm_count) return true;
  const double room = 1.0 * kernel.device->sm_count * kernel.device->threads_per_sm;
  return kernel.group->counters != nullptr && kernel.threads() < kFew * room &&
         std::max({kernel.costs[Resource::kDram], kernel.costs[Resource::kL2],
                   kernel.costs[Resource::kL1] * kernel.device->sm_count /
                       kernel.occupancy.busy_sms}) < kIdle * kernel.time;
}

Cause Uncoalesced::finish(std::string what, std::string fix) {
  cause.finding.evidence.insert(cause.finding.evidence.begin(), std::move(what));
  cause.finding.fix = std::move(fix);
  return std::move(cause);
}

std::optional<Uncoalesced> uncoalesced_with(const KernelProfile& kernel, AccessShape shape,
                                            std::string_view fault) {
  if (kernel.patterns.empty() || kernel.patterns[0].shape != shape ||
      kernel.is_deep_in_library(kernel.patterns[0].worst))
    return std::nullopt;
  // Only giving up the row per thread also adds threads.
  if (shape != AccessShape::kRowPerThread && lacks_threads(kernel)) return std::nullopt;
  const AccessPattern& worst = kernel.patterns[0];
  // The few sampled warps may be those at a border, and the counters see them all.
  constexpr double kEfficient = 0.95;
  if (!worst.worst.is(Operation::kAtomic) && kernel.group->counters != nullptr &&
      kernel.efficiency(Operation::kLoad).value_or(1) > kEfficient &&
      kernel.efficiency(Operation::kStore).value_or(1) > kEfficient)
    return std::nullopt;
  double sectors = 0;
  double wasted = 0;
  double requests = 0;
  const AccessPattern* other = nullptr;
  Accesses mended;
  for (const AccessPattern& pattern : kernel.patterns) {
    sectors += pattern.cost.sectors;
    if (!pattern.is_uncoalesced()) continue;
    wasted += pattern.cost.wasted_sectors;
    requests += pattern.requests;
    // A fix that changes what a thread does mends all accesses, and any other only those like it.
    if (pattern.loops_along_run || worst.loops_along_run || pattern.shape == worst.shape)
      std::ranges::copy(pattern.members, std::back_inserter(mended));
    const bool is_elsewhere =
        pattern.worst.instruction->operation != worst.worst.instruction->operation ||
        pattern.worst.instruction->location != worst.worst.instruction->location;
    if (other == nullptr && is_elsewhere &&
        pattern.cost.wasted_sectors > 0.25 * worst.cost.wasted_sectors)
      other = &pattern;
  }
  if (wasted < kNoticeableWaste * sectors) return std::nullopt;

  const Instruction& instruction = *worst.worst.instruction;
  Finding finding = about_kernel(kernel, fault);
  finding.location = kernel.location_of(instruction);
  finding.picture = picture_of(worst.worst);
  const auto stride =
      worst.ragged_row > 0
          ? worst.ragged_row
          : static_cast<std::uint64_t>(std::abs(worst.worst.lane_stride.value_or(0)));
  finding.measurements = {{"access_bytes", instruction.width},
                          {"sectors_per_request", worst.cost.sectors / worst.requests}};
  if (stride != 0) finding.measurements["lane_stride_bytes"] = static_cast<double>(stride);
  if (other != nullptr) {
    const Instruction& second = *other->worst.instruction;
    finding.evidence.push_back(fmt::format("The {} {} is uncoalesced too.",
                                           noun_of(second.operation),
                                           !second.location.has_line() ? "elsewhere in the kernel"
                                           : second.location == instruction.location
                                               ? "on the same line"
                                               : fmt::format("on line {}", second.location.line)));
  }
  // Giving up the row per thread changes what a thread does; the other fixes only move the data.
  Relief relief{
      .gives_threads_more = shape == AccessShape::kRowPerThread,
      .only_partly =
          instruction.operation == Operation::kAtomic ? Resources() : Resources{Resource::kAtomics},
      .lines = lines_of(kernel, mended),
      .share_of_waits =
          std::min(worst.cost.wasted_sectors / worst.cost.sectors / kWasteOfLoneWords, 1.0),
      .keeps_accesses = true,
      .adds_threads = worst.loops_along_run && !has_long_tail(kernel),
      .waste = Waste{.lone_sectors = wasted, .requests = requests}};
  const bool is_dense = stride > 0 && stride <= kFewElements && worst.thread_run >= stride;
  // Threads that keep their work make as many trips in any layout.
  if (!worst.loops_along_run)
    relief.share_of_waits *= share_of_shorter_trips(kernel, mended, is_dense);
  // A thread that uses all of its sectors wastes none of DRAM's. Those that it reads again stay.
  if (is_dense && kernel.traffic->requested.read >= kFewestPasses * kernel.traffic->useful.read)
    relief.only_partly = relief.only_partly | Resources{Resource::kDram};
  return Uncoalesced{&worst,
                     stride,
                     noun_of(instruction.operation),
                     {.finding = finding, .relief = relief, .is_beyond_caller = is_dense}};
}

std::optional<Cause> piecemeal_access(const KernelProfile& kernel, Uncoalesced found) {
  if (kernel.is_at_ceiling()) return std::nullopt;
  const std::uint32_t width = found.pattern->worst.instruction->width;
  std::uint64_t start = found.pattern->worst.lowest;
  for (const InstructionStats* member : found.pattern->members)
    start = std::min(start, member->lowest);
  const bool can_widen =
      width < kWidestAccess &&
      start % std::min<std::uint64_t>(std::bit_floor(found.stride), kWidestAccess) == 0 &&
      (found.stride % kWidestAccess == 0 || kWidestAccess % found.stride == 0);
  // Accesses that are wider than a thread's bytes now also need fewer threads, and fewer blocks.
  Relief& relief = found.cause.relief;
  if (can_widen && found.stride < kWidestAccess) {
    relief = {.gives_threads_more = true, .lines = relief.lines};
  } else {
    relief.gives_threads_more = false;
    relief.keeps_accesses = false;
    relief.only_partly = relief.only_partly | Resources{Resource::kBlockStarts};
  }
  // The caches merge the pieces, so what else DRAM moves is not theirs.
  relief.only_partly = relief.only_partly | Resources{Resource::kDram};
  found.cause.finding.title = title_in(kernel, "piecemeal access");
  return found.finish(
      fmt::format("Each thread {0}s {1} adjacent bytes, {2} at a time, so each {0} uses a part of "
                  "its sectors.",
                  found.access, found.stride, width),
      can_widen
          ? "give each thread 16 adjacent bytes or more, and move 16 at a time, as a vector type "
            "or one that is declared with alignas(16)."
          : "give neighbouring threads neighbouring elements, if need be by way of shared memory.");
}

}  // namespace bwprobe::rules
