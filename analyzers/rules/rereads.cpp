#include "analyzers/rules/rereads.h"

#include <fmt/ranges.h>

#include "analyzers/kernels/warp_time.h"

namespace bwprobe::rules {
namespace {

constexpr double kFewestRereads = 1.4;
// With fewer uses of each value, there is little to share among a thread's outputs.
constexpr double kFewestUsesToTile = 3;
// Four outputs a thread, or a tile of four by four, leave this much of the loads.
constexpr double kLeftOfLoads = 0.25;
constexpr double kLeftOfInstructions = 0.6;
constexpr std::size_t kMostArraysNamed = 3;

constexpr const char* kSeveralOutputs =
    "let each thread compute several outputs, such as 4 rows or a tile of 4 x 4, so that each "
    "value that it loads is used several times from a register.";
constexpr const char* kLargerTiles =
    "raise the block sizes, so that each program computes more outputs from what it loads.";

std::string describe_array(const ArrayTraffic& array) {
  const Location& at = array.accesses[0]->instruction->location;
  return fmt::format("{} from an array of {}{}", format_bytes(array.requested),
                     format_bytes(array.distinct),
                     at.has_line() ? fmt::format(" (line {})", at.line) : "");
}

// Which threads share such a value is not known until they run.
bool is_looked_up(const KernelProfile& kernel, const InstructionStats& load) {
  return load.index_source != nullptr ||
         std::ranges::any_of(kernel.patterns, [&](const AccessPattern& pattern) {
           return pattern.shape == AccessShape::kScattered &&
                  pattern.worst.array_begin == load.array_begin;
         });
}

// With several outputs each, there are as many times fewer threads.
bool has_threads_to_spare(const KernelProfile& kernel) {
  constexpr double kFewestWarpsOfAnSm = 8;
  return kLeftOfLoads * kernel.threads() >=
         kFewestWarpsOfAnSm * kWarpSize * kernel.device->sm_count;
}

Cause with_less_loading(Finding finding, Relief relief) {
  return {.finding = std::move(finding),
          .relief = std::move(relief),
          .least_gain = kLeastGeneralGain,
          .gain_to_warn = kClearlyWorthwhile};
}

}  // namespace

std::optional<Cause> rereads_of_global_memory(const KernelProfile& kernel, bool by_same_threads) {
  if (!kernel.stalls) return std::nullopt;
  const double useful = kernel.traffic->useful.read;
  const double from_dram = kernel.metric(Metric::kDramReadBytes).value_or(0);
  const double from_l2 = kSectorBytes * kernel.metric(Metric::kL2ReadSectors).value_or(0);
  const Resource limit = kernel.costs.limit();
  const bool is_in_dram = limit == Resource::kDram && from_dram >= kFewestRereads * useful;
  if (!is_in_dram && !has_threads_to_spare(kernel)) return std::nullopt;
  Accesses repeated;
  std::vector<std::string> traffic;
  for (const ArrayTraffic& array : kernel.arrays) {
    const InstructionStats& load = *array.accesses[0];
    if (!array.is_read || is_looked_up(kernel, load) || kernel.is_deep_in_library(load) ||
        array.requested < (is_in_dram ? kFewestRereads : kFewestUsesToTile) * array.distinct ||
        array.requested - array.distinct < kLeftOfLoads * kernel.arrays[0].surplus())
      continue;
    std::ranges::copy(array.accesses, std::back_inserter(repeated));
    if (traffic.size() < kMostArraysNamed) traffic.push_back(describe_array(array));
  }
  const double time = time_on(kernel, repeated, {Mechanism::kWastedBytes});
  if (time <= 0) return std::nullopt;

  Finding finding = about_kernel(kernel, "repeated read");
  finding.location = kernel.location_of(*repeated[0]->instruction);
  finding.evidence = {
      fmt::format("Bytes that it has read before take {} of the time: it loads {}.",
                  format_percent(time / kernel.time), fmt::join(traffic, ", and ")),
      fmt::format("For {} of input, L2 delivers {} and DRAM {}.", format_bytes(useful),
                  format_bytes(from_l2), format_bytes(from_dram))};
  finding.fix =
      !is_in_dram ? (kernel.is_triton() ? kLargerTiles : kSeveralOutputs)
      : by_same_threads
          ? "do the work in one pass, or cut each block's data into pieces that it can "
            "keep between the passes."
          : "let one block do all the work on the bytes that it loads; or number the "
            "blocks so that those which read the same bytes are neighbours, and find them in L2.";
  finding.measurements = {{"requested_bytes", kernel.traffic->requested.read},
                          {"distinct_bytes", useful}};
  return with_less_loading(
      finding, {.only_partly = kBookkeeping,
                .their_share = kLeftOfInstructions,
                .share_of_launch = 1 - (is_in_dram ? 1 : 1 - kLeftOfLoads) * time / kernel.time,
                .is_rough = !is_in_dram});
}

std::optional<Cause> rereads_of_shared_memory(const KernelProfile& kernel) {
  constexpr double kFewestUses = 8;
  if (!kernel.stalls || !saturates_shared_memory(kernel) || !has_threads_to_spare(kernel))
    return std::nullopt;
  Accesses loads;
  ReadWrite bytes;
  for (const InstructionStats& stats : kernel.instructions) {
    if (!stats.is(Space::kShared)) continue;
    (stats.is(Operation::kLoad) ? bytes.read : bytes.written) +=
        stats.lanes * stats.instruction->width;
    if (stats.is(Operation::kLoad) && stats.index_source == nullptr) loads.push_back(&stats);
  }
  const double time = time_on(kernel, loads, {Mechanism::kSharedMemory});
  if (time <= 0 || bytes.written <= 0 || bytes.read < kFewestUses * bytes.written)
    return std::nullopt;
  Finding finding = about_kernel(kernel, "repeated read of shared memory");
  finding.location = kernel.account.largest_row_of(Mechanism::kSharedMemory)->location;
  finding.evidence = {fmt::format(
      "Each value in shared memory is loaded about {} times, and those loads take {} of the time.",
      format_number(bytes.read / bytes.written), format_percent(time / kernel.time))};
  finding.fix = kernel.is_triton() ? kLargerTiles : kSeveralOutputs;
  finding.measurements = {{"requested_bytes", bytes.read}, {"distinct_bytes", bytes.written}};
  return with_less_loading(finding, {.only_partly = kBookkeeping,
                                     .their_share = kLeftOfInstructions,
                                     .share_of_launch = 1 - (1 - kLeftOfLoads) * time / kernel.time,
                                     .is_rough = true});
}

}  // namespace bwprobe::rules
