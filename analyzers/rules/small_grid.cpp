#include "analyzers/kernels/polling.h"
#include "analyzers/rules/latency.h"

namespace bwprobe::rules {
namespace {

constexpr double kHalfAWave = 0.5;
constexpr double kMostSms = 0.8;
constexpr double kFairlyFull = 0.25;
constexpr double kFarFromFloor = 1.5;
constexpr double kShareOfAReduction = 0.1;
// Each part of a thread's work starts anew, and the parts are joined.
constexpr double kCostOfSplitting = 1.4;

// More threads help only if a thread's work can be split. These two kinds mostly cannot.
bool has_serial_threads(const KernelProfile& kernel) {
  constexpr double kLongestSearch = 64;
  constexpr double kLeastBytesForAnSm = 1024;
  constexpr double kBriefNs = 50'000;
  const bool searches =
      !kernel.patterns.empty() && kernel.patterns[0].shape == AccessShape::kScattered &&
      kernel.patterns[0].requests * kWarpSize <= kLongestSearch * kernel.threads();
  const bool has_little_data =
      kernel.traffic->useful.total() < kLeastBytesForAnSm * kernel.device->sm_count;
  return (searches || has_little_data) && kernel.time < kBriefNs;
}

// Threads that go over a little data again and again, and keep neither the memory nor their own SM
// busy, wait for their last result. No other thread can take a part of such a recurrence.
bool follows_a_recurrence(const KernelProfile& kernel) {
  constexpr double kSectorsOfARequest = 4;
  constexpr double kManyPasses = 8;
  constexpr double kLittleOfTheTime = 0.25;
  double loads = 0;
  for (const InstructionStats& stats : kernel.instructions)
    loads += stats.is(Space::kGlobal) && stats.is(Operation::kLoad) ? stats.requests : 0;
  if (kernel.instructions.empty())
    loads = kernel.metric(Metric::kLoadSectors).value_or(0) / kSectorsOfARequest;
  const double on_busy_sms = kernel.costs.most_of(kArithmetic | Resources{Resource::kL1}) *
                             kernel.device->sm_count / kernel.occupancy.busy_sms;
  return cost_of(kernel, {.requests = loads}) < kLittleOfTheTime * kernel.time &&
         kernel.traffic->requested.read > kManyPasses * kernel.traffic->useful.read &&
         2 * on_busy_sms < kernel.time;
}

// For a grid that has a block on each SM already.
bool needs_more_than_blocks(const KernelProfile& kernel) {
  const std::optional<Latency> latency = latency_of(kernel);
  // One block can keep an SM's arithmetic busy. Without counters, the loads must explain the time;
  // or it has none, and no scheduler has a second warp to turn to.
  constexpr double kOneWarpForEachScheduler = 4 * kWarpSize;
  if (kernel.group->counters == nullptr) {
    return latency ? 2 * cost_of(kernel, {.requests = latency->flight.trips}) < kernel.time
                   : kernel.traffic->useful.read > 0 ||
                         kernel.threads() > kOneWarpForEachScheduler * kernel.device->sm_count;
  }
  // Smaller blocks leave as few bytes in flight if something else holds the loads back.
  return latency && (latency->limiter != FlightLimiter::kFewBlocks || kernel.is_triton()) &&
         kernel.stalls && kernel.account.time_of(Mechanism::kMemoryLatency) > 0;
}

bool is_mostly_in_library(const KernelProfile& kernel) {
  double inside = 0;
  double all = 0;
  for (const InstructionStats& stats : kernel.instructions) {
    all += stats.requests;
    inside += kernel.is_deep_in_library(stats) ? stats.requests : 0;
  }
  return 2 * inside > all;
}

std::optional<Cause> small_grid(const KernelProfile& kernel) {
  const Device& device = *kernel.device;
  const std::uint64_t blocks = kernel.shape().grid.count();
  const double filled = kernel.threads() / device.sm_count / device.threads_per_sm;
  const bool has_most_sms = kernel.occupancy.busy_sms > kMostSms * device.sm_count;
  // A grid that is sized to the GPU on purpose, a block or so to each SM, has little to gain from
  // more.
  if (kernel.occupancy.waves >= kHalfAWave ||
      (has_most_sms && (filled > kFairlyFull || kernel.time < kFarFromFloor * kernel.floor())))
    return std::nullopt;
  // A few dependent loads take this long, however many threads share the work.
  if (kernel.time < kTooShortNs || has_serial_threads(kernel) || follows_a_recurrence(kernel))
    return std::nullopt;
  if (has_most_sms && needs_more_than_blocks(kernel)) return std::nullopt;
  // Kernels that run side by side share the GPU by design.
  if (kernel.group->shares_gpu || waits_for_other_blocks(kernel)) return std::nullopt;

  const std::string symptom =
      !has_most_sms
          ? fmt::format("{} {} of {} SMs idle",
                        format_count(blocks, "block") + (blocks == 1 ? " leaves" : " leave"),
                        device.sm_count - blocks, device.sm_count)
          : fmt::format("its {:.0f} threads fill {} of the GPU", kernel.threads(),
                        format_percent(filled));
  Finding finding = about_kernel(kernel, "grid too small");
  finding.location = kernel.launch_location();
  finding.evidence = {fmt::format("The launch has too few threads to hide latency: {}.", symptom)};
  // Each part of a thread's work needs an array of its own too, and they must be merged.
  const bool keeps_state = std::ranges::any_of(
      kernel.instructions, [](const InstructionStats& stats) { return stats.is(Space::kLocal); });
  // Nothing shows that such threads' work can be split, and the gain would be small.
  if (has_most_sms && (keeps_state || is_mostly_in_library(kernel))) return std::nullopt;
  const bool reduces =
      kernel.traffic->useful.written < kShareOfAReduction * kernel.traffic->useful.read;
  finding.fix = fmt::format(
      "split the work over {}, each thread doing less{}.",
      kernel.threads() < kWarpSize
          ? "many threads"
          : fmt::format("{} blocks or more", kernel.occupancy.blocks_per_sm * device.sm_count),
      keeps_state ? ". Threads that then share an item must share its array, or merge theirs"
      : reduces   ? ", and combine their partial results"
                  : "");
  // An SM's constant cache is no quicker for more warps.
  const double in_constant = has_most_sms ? kernel.account.time_of(Mechanism::kConstantMemory) : 0;
  finding.measurements = {{"blocks", blocks}, {"sms", device.sm_count}};
  return Cause{
      .finding = finding,
      .relief = {.gives_threads_more = true,
                 .share_of_launch = std::max(
                     keeps_state ? std::sqrt(filled) : kCostOfSplitting * filled,
                     (kNear * std::max(kernel.arithmetic_floor(), in_constant) + kLeastSavedNs) /
                         kernel.time),
                 .is_rough = reduces || kernel.traffic->requested.read >
                                            kReadsAgain * kernel.traffic->useful.read},
      .symptom = symptom,
      .least_gain = kWorthwhile};
}

}  // namespace

const KernelRule kSmallGrid{
    .id = "small-grid",
    .check = small_grid,
    .is_about_the_grid = true,
    .is_about_the_launch = true,
    .fix_in_triton = "lower BLOCK, or split the work along another axis, for more programs."};

}  // namespace bwprobe::rules
