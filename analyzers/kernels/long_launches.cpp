#include "analyzers/kernels/long_launches.h"

namespace bwprobe {
namespace {

constexpr double kLongestWatchNs = 10 * kSecond;

// The patch runs before each access, and first saves the thread's registers. Roughly as on an H100.
double time_to_watch(const KernelProfile& kernel) {
  constexpr double kNsOnAnSm = 500;
  constexpr double kNsOfAWarp = 2000;
  constexpr double kFewRegisters = 40;
  double accesses = 0;
  for (std::uint32_t op = 0; op < kernel.stalls->ops().size(); ++op) {
    const OpKind kind = kernel.stalls->ops()[op].kind;
    if (kind >= OpKind::kLoad && kind <= OpKind::kSharedCompareAndSwap && kind != OpKind::kTexture)
      accesses += kernel.stalls->executions(op);
  }
  return accesses * std::max(kernel.shape().registers / kFewRegisters, 1.0) *
         std::max(kNsOnAnSm / kernel.occupancy.busy_sms, kNsOfAWarp * kWarpSize / kernel.threads());
}

}  // namespace

bool mostly_computes(const KernelProfile& kernel) {
  double computing = 0;
  for (const AccountRow& row : kernel.account.rows)
    computing += is_arithmetic(row.mechanism) ? row.time : 0;
  return kNear * computing > kernel.time - kernel.account.time_of(Mechanism::kIdleSms);
}

bool has_long_launch(const Capture& capture) {
  return std::ranges::any_of(capture.processes, [](const Process& process) {
    return std::ranges::any_of(process.kernels,
                               [](const KernelRun& run) { return run.duration > kLongLaunch; });
  });
}

bool is_not_worth_watching(const KernelProfile& kernel) {
  return kernel.time > kLongLaunch && kernel.stalls &&
         (mostly_computes(kernel) || time_to_watch(kernel) > kLongestWatchNs);
}

}  // namespace bwprobe
