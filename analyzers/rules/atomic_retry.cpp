#include "analyzers/kernels/atomic_queue.h"
#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

// Of the loop's time, what a native atomic still takes, since nothing waits for it.
constexpr double kLeftForNativeAtomic = 0.2;

std::optional<Cause> atomic_retry(const KernelProfile& kernel) {
  if (!kernel.stalls) return std::nullopt;
  const auto retried =
      std::ranges::find_if(kernel.instructions, [&](const InstructionStats& stats) {
        return stats.is(Space::kGlobal) &&
               retries_arithmetic(kernel.stalls->ops(), stats.instruction->offset / kOpBytes);
      });
  if (retried == kernel.instructions.end()) return std::nullopt;
  // The loop begins with a plain load of the old value.
  const Accesses accesses = accesses_to_array_of(kernel, *retried);
  const double time = time_on(kernel, accesses, {Mechanism::kAtomics, Mechanism::kMemoryLatency});
  const std::uint32_t width = retried->instruction->width;
  Finding finding = about_kernel(kernel, "atomic written as a compare-and-swap loop");
  finding.location = kernel.location_of(*retried->instruction);
  finding.evidence = {fmt::format(
      "Each update loads the old value, swaps in the new one, and waits to see whether it must try "
      "again. That takes {} of the time.",
      format_percent(time / kernel.time))};
  finding.fix = fmt::format(
      "for a sum, call atomicAdd on a whole {}, which is one instruction and does not wait; for a "
      "least or greatest value, atomicMin or atomicMax on its bits.",
      width == sizeof(double) ? "double" : "float, half2 or bfloat162");
  return Cause{.finding = finding,
               .relief = {.share_of_launch = 1 - (1 - kLeftForNativeAtomic) * time / kernel.time},
               .least_gain = kWorthwhile};
}

}  // namespace

const KernelRule kAtomicRetry{.id = "atomic-retry",
                              .check = atomic_retry,
                              .lowers = kMemoryPath | Resources{Resource::kAtomics},
                              .needs = {View::kAddresses, View::kCounters}};

}  // namespace bwprobe::rules
