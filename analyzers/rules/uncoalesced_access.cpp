#include "analyzers/kernels/thread_loops.h"
#include "analyzers/rules/uncoalesced.h"

namespace bwprobe::rules {
namespace {

// For a pattern that no other rule has a fix for.
std::optional<Cause> of_unknown_shape(const KernelProfile& kernel) {
  // The right layout is the user's to find, and may leave half of the waste.
  constexpr double kShareSaved = 0.5;
  if (kernel.patterns.empty() || !kernel.patterns[0].is_uncoalesced() || !kernel.stalls)
    return std::nullopt;
  auto found = uncoalesced_with(kernel, kernel.patterns[0].shape, "uncoalesced access");
  if (!found) return std::nullopt;
  const AccessPattern& pattern = *found->pattern;
  const double wasted = time_on(kernel, pattern.members, {Mechanism::kWastedBytes});
  found->cause.relief.share_of_launch = 1 - kShareSaved * wasted / kernel.time;
  found->cause.relief.is_rough = true;
  found->cause.least_gain = kLeastGeneralGain;
  // A search goes where its keys lead, in any layout.
  found->cause.gain_to_warn =
      pattern.shape == AccessShape::kScattered && split_of_main_loops(kernel) >= Split::kInDoubt
          ? kNeverAWarning
          : kClearlyWorthwhile;
  return found->finish(
      fmt::format(
          "In this {}, a warp touches {:.0f} sectors for bytes that would fit in {:.0f}, and "
          "the rest take {} of the time.",
          found->access, pattern.cost.sectors / pattern.requests,
          (pattern.cost.sectors - pattern.cost.wasted_sectors) / pattern.requests,
          format_percent(wasted / kernel.time)),
      "lay the data out, or share the work out, so that the threads of a warp use neighbouring "
      "elements at the same time.");
}

// With counters but no addresses, how much is wasted is known, and not why.
std::optional<Cause> from_counters(const KernelProfile& kernel) {
  // Misalignment and scalars that a warp shares stay above this.
  constexpr double kPoorEfficiency = 0.6;
  if (lacks_threads(kernel)) return std::nullopt;
  const auto waste = [&](Metric sectors, Metric bytes) {
    return kernel.metric(sectors).value_or(0) - kernel.metric(bytes).value_or(0) / kSectorBytes;
  };
  const double in_loads = waste(Metric::kLoadSectors, Metric::kLoadBytes);
  const double in_stores = waste(Metric::kStoreSectors, Metric::kStoreBytes);
  const Operation operation = in_loads >= in_stores ? Operation::kLoad : Operation::kStore;
  const double sectors = kernel.metric(Metric::kLoadSectors).value_or(0) +
                         kernel.metric(Metric::kStoreSectors).value_or(0);
  const double efficiency = kernel.efficiency(operation).value_or(1);
  if (efficiency > kPoorEfficiency || in_loads + in_stores < 0.3 * sectors) return std::nullopt;

  // Lookups in a small table waste sectors too, but only in L1, which has room to spare.
  const double at_l2 = kernel.metric(Metric::kL2ReadSectors).value_or(sectors) +
                       kernel.metric(Metric::kL2WriteSectors).value_or(0);
  if (at_l2 * kSectorBytes < 1.3 * kernel.traffic->requested.total() &&
      kernel.share(Metric::kL1Percent).value_or(1) < 0.7)
    return std::nullopt;

  // So do lanes that share a few elements, but those take few sectors for the instructions run.
  if (2 * sectors < kernel.metric(Metric::kWarpInstructions).value_or(0)) return std::nullopt;

  Finding finding = about_kernel(kernel, "uncoalesced access");
  finding.evidence = {fmt::format("Its {}s use {} of the bytes in the sectors that they touch.",
                                  noun_of(operation), format_percent(efficiency)),
                      "Which line does it, and in what pattern, takes the addresses view."};
  finding.fix = "give neighbouring threads neighbouring elements.";
  return Cause{.finding = finding,
               .relief = {.gives_threads_more = true,
                          .waste = Waste{.lone_sectors = in_loads + in_stores,
                                         .requests = sectors / kWarpSize}},
               .gain_to_warn = gain_to_warn_of_ordinary_code(kernel)};
}

std::optional<Cause> uncoalesced_access(const KernelProfile& kernel) {
  if (is_quicker_than_a_sort(kernel)) return std::nullopt;
  return kernel.group->addresses != nullptr ? of_unknown_shape(kernel) : from_counters(kernel);
}

}  // namespace

const KernelRule kUncoalescedAccess{.id = "uncoalesced-access",
                                    .check = uncoalesced_access,
                                    .lowers = kLayout,
                                    .is_general = true,
                                    .fix_for_caller = kStoreAdjacent};

}  // namespace bwprobe::rules
