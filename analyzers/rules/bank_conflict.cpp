#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

// Indices that come from the data collide about this often in any layout.
constexpr double kWaysByChance = 4;
constexpr double kFewestWays = 1.5;
constexpr double kNoticeableRepeats = 0.3;
constexpr double kNoticeableShareOfTime = 0.1;
constexpr double kBusyBanks = 0.5;
// From here on, all else that the warps do is hidden behind the passes.
constexpr double kBanksAlone = 0.9;
// Then some of the passes are hidden behind the loads, and a small gain is often none.
constexpr double kMuchForBytes = 0.3;

constexpr const char* kAnyFix =
    "pad, swizzle or reorder the shared array so that a warp's lanes fall in different banks.";

// Padding by one element helps only lanes that are each in a row of their own.
std::pair<std::string, std::string> layout_and_fix(const KernelProfile& kernel,
                                                   const InstructionStats& worst) {
  constexpr std::int64_t kShortestRow = 32;
  const std::vector<std::int64_t>& steps = worst.example->steps;
  const Dim3& block = kernel.shape().block;
  if (steps.empty()) return {"", kAnyFix};
  const std::int64_t step = steps[0];
  const auto jumps = std::ssize(steps) - std::ranges::count(steps, step);
  if (jumps == 0) {
    return {fmt::format("neighbouring threads are {} bytes apart, so ", std::abs(step)),
            std::abs(step) >= kShortestRow
                ? "pad each row of the tile by one element, and index it with the padded width."
                : kAnyFix};
  }
  if (block.x >= kWarpSize || block.y == 1 || jumps > kWarpSize / block.x) return {"", kAnyFix};
  return {fmt::format("a warp spans several rows of its {}-wide block, so ", block.x),
          step == worst.instruction->width
              ? fmt::format("pad each row of the tile so that it begins {} elements further round "
                            "the banks than the last, or make the block 32 threads wide.",
                            block.x)
              : kAnyFix};
}

std::optional<Cause> bank_conflict(const KernelProfile& kernel) {
  SharedCost all;
  Accesses conflicting;
  std::map<std::uint32_t, double> by_line;
  for (const InstructionStats& stats : kernel.instructions) {
    // Atomics on a histogram's bins collide by the luck of the data, which no padding changes.
    if (!stats.is(Space::kShared) || stats.is(Operation::kAtomic)) continue;
    all.wavefronts += stats.shared.wavefronts;
    all.conflicts += stats.shared.conflicts;
    if (stats.shared.conflicts > 0) conflicting.push_back(&stats);
    by_line[stats.instruction->location.line] += stats.shared.conflicts;
  }
  // An unrolled loop has many instructions on one line, and a line may use several arrays.
  const auto rank = [&](const InstructionStats* stats) {
    return std::pair(by_line[stats->instruction->location.line], stats->shared.conflicts);
  };
  const InstructionStats* worst =
      conflicting.empty() ? nullptr : std::ranges::max(conflicting, {}, rank);
  // The hardware merges some wide accesses that look like conflicts.
  if (const auto counted = kernel.metric(Metric::kSharedConflicts)) {
    all = {kernel.metric(Metric::kSharedWavefronts).value_or(0),
           !by_line.empty() ? std::min(all.conflicts, *counted) : *counted};
  }
  if (all.conflicts < kNoticeableRepeats * all.wavefronts ||
      cost_of(kernel, {.bank_passes = all.conflicts}) < kNoticeableShareOfTime * kernel.time)
    return std::nullopt;

  Finding finding = about_kernel(kernel, "shared-memory bank conflicts");
  finding.fix = kAnyFix;
  if (worst == nullptr) {
    finding.evidence = {fmt::format(
        "{} of its passes through shared memory are repeats, forced by lanes that share a bank.",
        format_percent(all.conflicts / all.wavefronts))};
  } else {
    const double ways =
        worst->shared.wavefronts / (worst->shared.wavefronts - worst->shared.conflicts);
    if (ways < (worst->lane_stride ? kFewestWays : kWaysByChance)) return std::nullopt;
    finding.location = kernel.location_of(*worst->instruction);
    const auto [why, fix] = layout_and_fix(kernel, *worst);
    finding.evidence = {
        fmt::format("In this {}, {}{:.0f} lanes meet in one bank and are served in turn.",
                    noun_of(worst->instruction->operation), why, ways)};
    finding.fix = fix;
    finding.measurements = {{"conflict_ways", ways}};
  }
  // Until the banks are the bottleneck, conflicts hide behind the wait for memory.
  const double busy_share = cost_of(kernel, {.bank_passes = all.wavefronts}) / kernel.time;
  const double exposed = busy_share >= kBusyBanks ? 1 : busy_share;
  double passes_of_lines = 0;
  for (const InstructionStats& stats : kernel.instructions)
    passes_of_lines += by_line[stats.instruction->location.line] > 0 ? stats.shared.wavefronts : 0;
  return Cause{.finding = finding,
               .relief = {.lines = lines_of(kernel, conflicting),
                          .share_of_banks =
                              busy_share >= kBanksAlone
                                  ? 1
                                  : std::min(all.conflicts / std::max(passes_of_lines, 1.0), 1.0),
                          .keeps_accesses = true,
                          .waste = Waste{.bank_passes = exposed * all.conflicts}},
               .gain_to_warn = kernel.memory_floor > kMuchForBytes * kernel.time
                                   ? kClearlyWorthwhile
                                   : kWorthwhile};
}

}  // namespace

const KernelRule kBankConflict{
    .id = "bank-conflict", .check = bank_conflict, .lowers = {Resource::kL1}};

}  // namespace bwprobe::rules
