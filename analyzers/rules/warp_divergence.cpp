#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

constexpr double kMostLanes = 0.7;
// Work can be sorted by the paths that are known beforehand, which are seldom all.
constexpr double kLanesOfSortedWork = 0.9;
constexpr double kMostGainOfSorting = 4;

bool share_a_sector(const Request& one, const Request& other) {
  std::set<std::uint64_t> sectors;
  for (const std::uint64_t address : one.addresses()) sectors.insert(address / kSectorBytes);
  return std::ranges::any_of(other.addresses(), [&](std::uint64_t address) {
    return sectors.contains(address / kSectorBytes);
  });
}

// They take different lanes, as the parts of an unrolled loop do not, to the same sectors, as a
// tile's two halos do not.
bool are_arms_of_one_access(const AddressSample& sample, const InstructionStats& one,
                            const InstructionStats& other) {
  int balance = 0;
  for (const WarpTrace& warp : sample.warps) {
    const InstructionTrace* first = trace_of(warp, one.index);
    const InstructionTrace* second = trace_of(warp, other.index);
    if (first == nullptr || second == nullptr) continue;
    if ((first->requests[0].lanes & second->requests[0].lanes) != 0) return false;
    balance += share_a_sector(first->requests[0], second->requests[0]) ? 1 : -1;
  }
  return balance > 0;
}

// Both arms of a branch touch the same array, each with its own lanes.
std::optional<Cause> split_access(const KernelProfile& kernel) {
  const auto pattern =
      std::ranges::find(kernel.patterns, AccessShape::kMasked, &AccessPattern::shape);
  // Lanes that look their places up are masked because their loops end, and not by a branch.
  if (pattern == kernel.patterns.end() || pattern->worst.is_gather) return std::nullopt;
  const InstructionStats& worst = pattern->worst;
  const bool has_other_arm =
      std::ranges::any_of(kernel.instructions, [&](const InstructionStats& other) {
        return other.index != worst.index && other.is(Space::kGlobal) &&
               other.is(worst.instruction->operation) && other.lowest <= worst.highest &&
               worst.lowest <= other.highest &&
               other.lanes < kMostLanes * kWarpSize * other.requests &&
               are_arms_of_one_access(*kernel.group->addresses, worst, other);
      });
  if (!has_other_arm) return std::nullopt;
  const char* access = noun_of(worst.instruction->operation);
  Finding finding = about_kernel(kernel, "warp divergence");
  finding.location = kernel.location_of(*worst.instruction);
  finding.picture = picture_of(worst);
  const double active = worst.lanes / worst.requests;
  finding.evidence = {fmt::format(
      "Both arms of a branch {0} the same array, so this {0} has only {1} of 32 lanes, and each "
      "sector is visited once by each arm.",
      access, format_number(active))};
  finding.fix =
      fmt::format("let the branch choose only the value, and {} it once, outside.", access);
  finding.measurements = {{"active_lanes", active}};
  // Only accesses to memory are merged, so those of the arms must be many of them.
  double all = 0;
  double of_arms = 0;
  for (const AccessPattern& one : kernel.patterns) {
    all += one.requests;
    of_arms += one.shape == AccessShape::kMasked ? one.requests : 0;
  }
  return Cause{.finding = finding,
               .relief = {.gives_threads_more = true, .share_of_launch = active / kWarpSize},
               .gain_to_warn = 3 * of_arms >= all ? kWorthwhile : kNeverAWarning};
}

std::optional<Location> line_with_most_arithmetic(const KernelProfile& kernel) {
  const auto row = std::ranges::find_if(kernel.account.rows, is_arithmetic, &AccountRow::mechanism);
  return row == kernel.account.rows.end() ? kernel.location() : row->location;
}

// Such as a division's slow path, which no order of the user's work avoids.
double share_in_libraries(const StallProfile& stalls) {
  double all = 0;
  double in_libraries = 0;
  for (std::uint32_t op = 0; op < stalls.ops().size(); ++op) {
    all += stalls.executions(op);
    in_libraries += stalls.is_in_subroutine(op) ? stalls.executions(op) : 0;
  }
  return in_libraries / all;
}

std::optional<Cause> warp_divergence(const KernelProfile& kernel) {
  if (std::optional<Cause> split = split_access(kernel)) return split;
  const double warp_instructions = kernel.metric(Metric::kWarpInstructions).value_or(0);
  if (warp_instructions == 0) return std::nullopt;
  // Lanes that a partial warp never has are another rule's.
  const double lanes =
      static_cast<double>(kernel.shape().block.count()) / kernel.occupancy.warps_per_block;
  const double active = kernel.metric(Metric::kThreadInstructions).value_or(0) / warp_instructions;
  // Idle lanes cost only where instructions are what the kernel waits for.
  if (active <= 0 || active > kMostLanes * lanes || kernel.arithmetic_floor() < 0.5 * kernel.time)
    return std::nullopt;

  if (kernel.stalls && 2 * share_in_libraries(*kernel.stalls) > 1 - active / lanes)
    return std::nullopt;

  Finding finding = about_kernel(kernel, "warp divergence");
  finding.location = line_with_most_arithmetic(kernel);
  finding.evidence = {
      fmt::format("On average {} of a warp's {:.0f} lanes are active: its threads take different "
                  "paths, which it runs one after another.",
                  format_number(active), lanes)};
  finding.fix =
      "arrange the work so that the threads of a warp take the same branch and loop equally often.";
  finding.measurements = {{"active_lanes", active}};
  // Full warps wait as long for memory.
  const double on_memory = kernel.stalls ? kernel.account.time_of(Mechanism::kMemoryLatency) +
                                               kernel.account.time_of(Mechanism::kWastedBytes)
                                         : 0;
  return Cause{
      .finding = finding,
      .relief = {.share_of_launch = 1 - (1 - std::max(active / (kLanesOfSortedWork * lanes),
                                                      1 / kMostGainOfSorting)) *
                                            (1 - on_memory / kernel.time)},
      .symptom = fmt::format("only {} of {:.0f} lanes are active", format_number(active), lanes),
      .least_gain = kWorthwhile,
      .gain_to_warn = kClearlyWorthwhile};
}

}  // namespace

const KernelRule kWarpDivergence{
    .id = "warp-divergence",
    .check = warp_divergence,
    .lowers = kArithmetic | kMemoryPath | Resources{Resource::kBlockStarts, Resource::kConstant},
    .needs = {View::kCounters}};

}  // namespace bwprobe::rules
