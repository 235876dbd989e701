#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

constexpr double kThinWave = 0.2;
// A thin last wave has the SMs and the memory to itself, and may finish early.
constexpr double kLeastGain = 1.25;

// All blocks start at once, but those that share an SM also share its arithmetic.
std::optional<Cause> uneven_sms(const KernelProfile& kernel) {
  const std::uint64_t blocks = kernel.shape().grid.count();
  const std::uint64_t sms = kernel.device->sm_count;
  const double mean = static_cast<double>(blocks) / static_cast<double>(sms);
  const double idle = kernel.account.time_of(Mechanism::kIdleSms) / kernel.time;
  if (blocks <= sms || !kernel.stalls || kernel.arithmetic_floor() < kernel.memory_floor)
    return std::nullopt;
  Finding finding = about_kernel(kernel, "blocks spread unevenly");
  finding.location = kernel.launch_location();
  finding.evidence = {fmt::format(
      "Its {} blocks give {} of the {} SMs one more than the others, which then stand idle.",
      blocks, blocks % sms, sms)};
  finding.fix = fmt::format(
      "spread the work over a multiple of {} blocks, or over many more and smaller ones.", sms);
  finding.measurements = {{"blocks", blocks}, {"sms", sms}};
  return Cause{.finding = finding,
               .relief = {.share_of_launch = std::max(mean / std::ceil(mean), 1 - idle)},
               .least_gain = kLeastGain,
               .gain_to_warn = kClearlyWorthwhile};
}

std::optional<Cause> tail_wave(const KernelProfile& kernel) {
  const double waves = kernel.occupancy.waves;
  if (waves <= 1) return uneven_sms(kernel);
  const double whole_waves = std::ceil(waves);
  if (whole_waves / waves < kWorthwhile) return std::nullopt;
  // Without counters, a kernel that is busy with arithmetic to the end would look the same.
  const bool is_one_block_per_sm = kernel.occupancy.blocks_per_sm == 1;
  if (kernel.arithmetic_floor() == 0 && !is_one_block_per_sm &&
      waves - std::floor(waves) > kThinWave)
    return std::nullopt;

  const std::uint64_t at_once =
      std::uint64_t{kernel.occupancy.blocks_per_sm} * kernel.device->sm_count;
  const std::uint64_t blocks = kernel.shape().grid.count();
  Finding finding = about_kernel(kernel, "nearly empty last wave");
  finding.location = kernel.launch_location();
  finding.evidence = {
      fmt::format("The GPU holds {} of these blocks at once. Of the grid's {}, the last {} run "
                  "while the rest of it stands idle.",
                  at_once, blocks, blocks % at_once)};
  finding.fix = fmt::format(
      "spread the work over a multiple of {} blocks, or over many more and shorter ones.", at_once);
  finding.measurements = {{"waves", waves}};
  // Where an SM holds several blocks, the last few have its units to themselves, and end sooner.
  // With one on every SM, they wait for memory little longer than a full wave does.
  const double empty_sms =
      std::max(1 - static_cast<double>(blocks % at_once) / kernel.device->sm_count, 0.0);
  const double unused = !kernel.stalls || is_one_block_per_sm
                            ? kernel.time
                            : kernel.account.time_of(Mechanism::kIdleSms) +
                                  empty_sms * kernel.account.time_of(Mechanism::kMemoryLatency);
  return Cause{
      .finding = finding,
      .relief = {.share_of_launch = std::max(waves / whole_waves, 1 - unused / kernel.time)},
      .symptom = fmt::format("the last of {:.0f} waves is nearly empty", whole_waves),
      .least_gain = kLeastGain,
      .gain_to_warn = is_one_block_per_sm ? kWorthwhile : kClearlyWorthwhile};
}

}  // namespace

const KernelRule kTailWave{.id = "tail-wave",
                           .check = tail_wave,
                           .is_about_the_grid = true,
                           .is_about_the_launch = true,
                           .reshapes = Reshape::kGrid};

}  // namespace bwprobe::rules
