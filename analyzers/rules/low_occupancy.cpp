#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

std::pair<std::string, std::string> limiter_and_fix(const KernelProfile& kernel) {
  const KernelShape& shape = kernel.shape();
  switch (kernel.occupancy.limiter) {
    case Limiter::kRegisters:
      return {fmt::format("{} registers a thread", shape.registers),
              "use fewer registers (see __launch_bounds__)"};
    case Limiter::kSharedMemory:
      return {fmt::format("{} of shared memory a block", format_bytes(shape.shared_bytes)),
              "ask for less shared memory a block"};
    default:
      return {fmt::format("blocks of only {} threads", shape.block.count()),
              "use blocks of 128 to 256 threads"};
  }
}

constexpr std::uint64_t kSmallBlock = 64;
constexpr double kUsualBlock = 256;

// Then the SMs stay empty however many blocks they have room for.
Cause blocks_start_too_slowly(const KernelProfile& kernel) {
  const std::uint64_t threads = kernel.shape().block.count();
  const std::string symptom = fmt::format("just to start its {} of {} takes this GPU {}",
                                          format_count(kernel.shape().grid.count(), "block"),
                                          format_count(threads, "thread"),
                                          format_time(kernel.costs[Resource::kBlockStarts]));
  Finding finding = about_kernel(kernel, "low occupancy");
  finding.location = kernel.launch_location();
  finding.evidence = {
      fmt::format("Its blocks end faster than the GPU can start new ones: {}.", symptom)};
  finding.fix = "use blocks of 128 to 256 threads, or give each block more to do.";
  finding.measurements = {{"theoretical_occupancy", kernel.occupancy.theoretical}};
  return {finding,
          {.only_partly = {Resource::kBlockStarts},
           .their_share = static_cast<double>(threads) / kUsualBlock},
          symptom,
          kNear};
}

}  // namespace

std::optional<Cause> low_occupancy(const KernelProfile& kernel) {
  if (kernel.costs.limit() == Resource::kBlockStarts && kernel.shape().block.count() <= kSmallBlock)
    return blocks_start_too_slowly(kernel);
  const Occupancy& occupancy = kernel.occupancy;
  const double floor = kernel.floor_with_same_threads();
  if (occupancy.theoretical > 0.5 || occupancy.waves < 0.5 || kernel.time < kNear * floor ||
      kernel.arithmetic_floor() > kernel.memory_floor ||
      kernel.share(Metric::kL1Percent).value_or(0) > kSaturated) {
    return std::nullopt;
  }
  // Little's law: bandwidth is the bytes in flight over the latency.
  const double resident = kernel.share(Metric::kOccupancyPercent).value_or(occupancy.theoretical);
  const double in_flight = resident * kernel.device->threads_per_sm * kernel.device->sm_count *
                           kernel.bytes_in_flight_per_thread(Operation::kLoad);
  const double needed = kernel.ceiling * kernel.rates.load_latency_ns;
  if (kernel.group->addresses != nullptr ? in_flight == 0 || in_flight > needed
                                         : occupancy.theoretical > 0.25)
    return std::nullopt;
  if (kernel.arithmetic_floor() == 0 && kernel.time > 4 * kernel.traffic->requested.total() /
                                                          in_flight * kernel.rates.load_latency_ns)
    return std::nullopt;

  const auto [limiter, fix] = limiter_and_fix(kernel);
  const std::string symptom = fmt::format("with {}, an SM holds {} of its warps", limiter,
                                          format_percent(occupancy.theoretical));
  Finding finding = about_kernel(kernel, "low occupancy");
  if (occupancy.limiter == Limiter::kBlockSize) finding.location = kernel.launch_location();
  finding.evidence = {fmt::format("Too few loads are in flight to keep DRAM busy: {}.", symptom)};
  if (in_flight > 0)
    finding.evidence.push_back(fmt::format("At most {} is in flight, and this GPU needs about {}.",
                                           format_bytes(in_flight), format_bytes(needed)));
  finding.fix = fix + ", or have each thread issue several independent loads before using any.";
  finding.measurements = {{"theoretical_occupancy", occupancy.theoretical}};
  return Cause{finding, {.share_of_launch = resident}, symptom};
}

}  // namespace bwprobe::rules
