#include "analyzers/kernels/polling.h"
#include "analyzers/kernels/thread_loops.h"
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
// It takes two launches, or its blocks wait for one another.
constexpr double kShortestScanNs = 10'000;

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

// Whole warps go once through far more data than they can hold, so each round has its own.
bool streams(const KernelProfile& kernel) {
  constexpr double kBytesOfAThread = 256;
  const KernelTraffic& traffic = *kernel.traffic;
  const std::optional<InFlight>& flight = kernel.in_flight;
  return flight && 2 * flight->active_lanes > kWarpSize &&
         traffic.useful.total() > kBytesOfAThread * kernel.threads() &&
         traffic.requested.total() < kReadsAgain * traffic.useful.total();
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

bool has_changing_arguments(const KernelProfile& kernel) {
  const Timeline& timeline = *kernel.timeline;
  return std::ranges::any_of(timeline.work, [&](const Work& work) {
    return work.kernel_count == 1 && &timeline.group_of(work.first_kernel) == kernel.group &&
           work.call->amount != kernel.group->first_call->amount;
  });
}

// No other thread can take a part of it, so only the same threads on more SMs, or other launches'
// threads beside them, can fill the GPU.
std::optional<Cause> with_recurrence(const KernelProfile& kernel, Finding finding,
                                     const std::string& symptom) {
  constexpr double kSchedulersOfAnSm = 4;
  // With no other to run meanwhile, a warp issues in about one cycle of so many.
  constexpr double kWaitOfALoneWarp = 3;
  const double sms = kernel.device->sm_count;
  const double busy_sms = kernel.occupancy.busy_sms;
  const double on_busy_sms = std::min(
      kernel.costs.most_of(kArithmetic | Resources{Resource::kL1}) * sms / busy_sms / kernel.time,
      1.0);
  const double in_reach = std::min(sms, kernel.threads() / kWarpSize / kSchedulersOfAnSm);
  finding.evidence.emplace_back("Each round of a thread's loop needs the last one's result.");
  if (on_busy_sms > kSaturated && in_reach > kClearlyWorthwhile * kWaitOfALoneWarp * busy_sms &&
      !has_cooperating_threads(kernel)) {
    finding.fix = "use smaller blocks, so that the same threads are spread over more SMs.";
    return Cause{.finding = finding,
                 .relief = {.share_of_launch =
                                std::max(kWaitOfALoneWarp * busy_sms / in_reach, 1 - on_busy_sms)},
                 .symptom = symptom,
                 .least_gain = kWorthwhile};
  }
  // Launches in a timed loop repeat one another, and have nothing to merge.
  if (kernel.group->unawaited == 0 || !has_changing_arguments(kernel)) return std::nullopt;
  finding.fix =
      "if its launches do not need one another's results, merge them into one, or give them "
      "streams of their own.";
  const auto launches = static_cast<double>(kernel.group->launches);
  return Cause{.finding = finding,
               .relief = {.share_of_launch = std::max(1 / launches, kernel.occupancy.waves)},
               .symptom = symptom,
               .least_gain = kClearlyWorthwhile,
               .gain_to_warn = kNeverAWarning,
               .holds_in_triton = true};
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
  if (kernel.time < kTooShortNs || has_serial_threads(kernel)) return std::nullopt;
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
  finding.measurements = {{"blocks", blocks}, {"sms", device.sm_count}};
  const Split split = split_of_main_loops(kernel);
  if (split == Split::kNone) return with_recurrence(kernel, finding, symptom);
  // Each part of a thread's work needs an array of its own too, and they must be merged.
  const bool keeps_state = std::ranges::any_of(
      kernel.instructions, [](const InstructionStats& stats) { return stats.is(Space::kLocal); });
  // Nothing shows that such threads' work can be split, and the gain would be small.
  if (has_most_sms && (keeps_state || is_mostly_in_library(kernel))) return std::nullopt;
  const bool reduces =
      kernel.traffic->useful.written < kShareOfAReduction * kernel.traffic->useful.read;
  const bool is_in_doubt =
      split == Split::kInDoubt || (split == Split::kIfItStreams && !streams(kernel));
  finding.fix = fmt::format(
      "{}split the work over {}, each thread doing less{}.",
      is_in_doubt ? "if a thread's steps do not need one another's results, " : "",
      kernel.threads() < kWarpSize
          ? "many threads"
          : fmt::format("{} blocks or more", kernel.occupancy.blocks_per_sm * device.sm_count),
      keeps_state ? ". Threads that then share an item must share its array, or merge theirs"
      : split == Split::kAsScan
          ? ". Its loop stores a running total, so the parts need a parallel scan, such as CUB's"
      : reduces || split == Split::kWithTotals ? ", and combine their partial results"
                                               : "");
  // An SM's constant cache is no quicker for more warps.
  const double in_constant = has_most_sms ? kernel.account.time_of(Mechanism::kConstantMemory) : 0;
  return Cause{
      .finding = finding,
      .relief = {.gives_threads_more = true,
                 .share_of_launch = std::max(
                     {split == Split::kAsScan ? kShortestScanNs / kernel.time : 0,
                      keeps_state ? std::sqrt(filled) : kCostOfSplitting * filled,
                      (kNear * std::max(kernel.arithmetic_floor(), in_constant) + kLeastSavedNs) /
                          kernel.time}),
                 .is_rough = reduces || kernel.traffic->requested.read >
                                            kReadsAgain * kernel.traffic->useful.read},
      .symptom = symptom,
      .least_gain = kWorthwhile,
      .gain_to_warn = is_in_doubt ? kNeverAWarning : kWorthwhile};
}

}  // namespace

const KernelRule kSmallGrid{
    .id = "small-grid",
    .check = small_grid,
    .is_about_the_grid = true,
    .is_about_the_launch = true,
    .reshapes = Reshape::kGrid,
    .fix_in_triton = "lower BLOCK, or split the work along another axis, for more programs."};

}  // namespace bwprobe::rules
