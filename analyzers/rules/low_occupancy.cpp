#include "analyzers/kernels/polling.h"
#include "analyzers/rules/latency.h"

namespace bwprobe::rules {
namespace {

constexpr std::uint64_t kSmallBlock = 64;
constexpr double kUsualBlock = 256;

// Then the SMs stay empty however many blocks they have room for.
Cause blocks_start_too_slowly(const KernelProfile& kernel) {
  const std::uint64_t threads = kernel.shape().block.count();
  const double lanes_in_use =
      static_cast<double>(threads) / kWarpSize / kernel.occupancy.warps_per_block;
  const bool has_partial_warp = threads % kWarpSize != 0;
  const std::string symptom = cost_of_starting_blocks(kernel);
  Finding finding = about_kernel(kernel, "low occupancy");
  finding.location = kernel.launch_location();
  finding.evidence = {
      fmt::format("Its blocks end faster than the GPU can start new ones: {}.", symptom)};
  finding.fix = "use blocks of 128 to 256 threads, or give each block more to do.";
  finding.measurements = {{"theoretical_occupancy", kernel.occupancy.theoretical}};
  return {.finding = finding,
          .relief = {.also_lowers = has_partial_warp ? kArithmetic : Resources(),
                     .only_partly = {Resource::kBlockStarts},
                     .their_share = static_cast<double>(threads) / kUsualBlock,
                     .share_of_launch =
                         kWorthwhile * lanes_in_use * kernel.arithmetic_floor() / kernel.time},
          .symptom = symptom,
          .least_gain = kNear};
}

std::optional<Cause> low_occupancy(const KernelProfile& kernel) {
  const Occupancy& occupancy = kernel.occupancy;
  if (kernel.costs.limit() == Resource::kBlockStarts && kernel.shape().block.count() <= kSmallBlock)
    return blocks_start_too_slowly(kernel);
  const std::optional<Latency> latency = latency_of(kernel);
  if (!latency || latency->limiter != FlightLimiter::kOccupancy || waits_for_other_blocks(kernel))
    return std::nullopt;
  // Its blocks already load their next tile while they work on this one.
  if (kernel.stalls && kernel.stalls->executions_of(OpKind::kAsyncCopy) > 0 &&
      occupancy.blocks_per_sm > 1)
    return std::nullopt;
  // More warps would be as empty.
  if (2 * latency->flight.active_lanes < kWarpSize && occupancy.limiter == Limiter::kRegisters)
    return std::nullopt;

  Finding finding = about_kernel(kernel, "low occupancy");
  // Shared memory that the code never touches can only have been asked for at the launch.
  const bool is_unused =
      occupancy.limiter == Limiter::kSharedMemory &&
      std::ranges::none_of(kernel.instructions,
                           [](const InstructionStats& stats) { return stats.is(Space::kShared); });
  if (occupancy.limiter == Limiter::kBlockSize || is_unused)
    finding.location = kernel.launch_location();
  finding.evidence = {"Its warps wait, and there are too few others to run meanwhile.",
                      latency->sentences};
  finding.fix = fmt::format(
      "{}, or have each thread issue several independent loads before using any.",
      occupancy.limiter == Limiter::kRegisters      ? "use fewer registers (see __launch_bounds__)"
      : occupancy.limiter == Limiter::kSharedMemory ? "ask for less shared memory a block"
                                                    : "use blocks of 128 to 256 threads");
  finding.measurements = {{"theoretical_occupancy", occupancy.theoretical}};
  // More warps hide every kind of wait, and the gaps between one block and the next.
  const Account& account = kernel.account;
  const double on_loads = account.time_of(Mechanism::kMemoryLatency);
  const double hidden =
      (kernel.stalls ? std::min(on_loads, kWorthwhile * latency->flight.unloaded_time) : on_loads) +
      account.time_of(Mechanism::kBarriers) + account.time_of(Mechanism::kIdleSms);
  return Cause{
      .finding = finding,
      .relief = {.share_of_launch = std::max(occupancy.theoretical,
                                             1 - latency->share_in_reach * hidden / kernel.time)},
      .symptom =
          fmt::format("with {}, an SM holds {} of its warps", describe_occupancy_limiter(kernel),
                      format_percent(occupancy.theoretical)),
      .least_gain = kNear};
}

}  // namespace

const KernelRule kLowOccupancy{
    .id = "low-occupancy",
    .check = low_occupancy,
    .lowers = {Resource::kBlockStarts},
    .is_about_the_launch = true,
    .reshapes = Reshape::kBlock,
    .fix_in_triton = "raise BLOCK if it is small; otherwise raise num_warps, or lower num_stages."};

}  // namespace bwprobe::rules
