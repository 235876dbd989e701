#include "analyzers/judgement/kernel_gaps.h"

#include <fmt/ranges.h>

#include "analyzers/judgement/unrecorded_work.h"
#include "analyzers/kernels/long_launches.h"
#include "text/units.h"

namespace bwprobe {
namespace {

enum class Obstacle : std::uint8_t {
  kWaits,
  kFaulted,
  kHung,
  kRefused,
  kNoRoom,  // As UnreplayedKernel numbers them.
  kOtherWork,
  kParent,
  kUnseen,
  kUnsaved,
  kUnwatched,
  kPassedOver,
};

constexpr const char* kUncheckedAccesses = "their accesses were not checked";
// For each: what completes "... is in kernels that", the cost and the remedy.
constexpr auto kObstacles = std::to_array<std::array<const char*, 3>>({
    {"seem to wait for the host, another kernel or another process, and are never replayed",
     kUncheckedAccesses, ""},
    {"faulted in the replay", kUncheckedAccesses, ""},
    {"did not end in the replay", kUncheckedAccesses, ""},
    {"could not be loaded or launched in the replay", kUncheckedAccesses, ""},
    {"use more memory than the GPU had free beside the job", kUncheckedAccesses,
     "record a run that ends, so that the replay has the whole GPU"},
    {"did other work when they were sampled", "those samples were set aside", ""},
    {"launch others from the GPU", "neither they nor the kernels that they launch were checked",
     "launch those from the host to have them checked"},
    {"use textures or tensor maps, whose bytes only counters can see",
     "their bytes are unknown, and their accesses were not checked", ""},
    {"took their usual time only in launches that were not saved", kUncheckedAccesses,
     "record a run that gets there in fewer calls"},
    {"run long, and mostly compute or make very many accesses",
     "their addresses were not watched, which would take many seconds",
     "give them less work, or use --collect timeline,addresses"},
    {"were not sampled", kUncheckedAccesses, "pick them with --kernel or --range"},
});

// A plan covers most of the time, and leaves the rest to many small kernels.
constexpr double kShareOfPassedOverWorthSaying = 4 * kShareThatMatters;
constexpr double kMostSharePassedOver = 0.5;

struct Unchecked {
  double share = 0;
  std::vector<const KernelProfile*> kernels;  // The most time first.
};

std::map<Obstacle, Unchecked> unchecked_kernels(const Capture& capture, const Scope& scope) {
  std::map<std::string_view, Obstacle> unreplayed;
  for (const UnreplayedKernel& kernel : capture.unreplayed_kernels)
    unreplayed.emplace(kernel.name, static_cast<Obstacle>(kernel.reason));
  const auto obstacle_to = [&](const KernelProfile& kernel) -> std::optional<Obstacle> {
    if (kernel.in_operator.work || scope.is_hidden_by_host(kernel)) return std::nullopt;
    if (kernel.group->is_parent) return Obstacle::kParent;
    if (kernel.group->has_sample_of_other_work) return Obstacle::kOtherWork;
    if (kernel.group->addresses == nullptr && capture.recording.asked_for(View::kAddresses) &&
        is_not_worth_watching(kernel))
      return Obstacle::kUnwatched;
    if (kernel.traffic) return std::nullopt;
    if (has_unseen_accesses(*kernel.group)) return Obstacle::kUnseen;
    if (scope.stood_for.contains(&kernel)) return std::nullopt;
    if (scope.need_company.contains(&kernel)) return Obstacle::kWaits;
    if (const auto found = unreplayed.find(kernel.shape().name); found != unreplayed.end())
      return found->second;
    return kernel.group->is_unsaved ? Obstacle::kUnsaved : Obstacle::kPassedOver;
  };
  std::map<Obstacle, Unchecked> all;
  for (const KernelProfile* kernel : scope.kernels) {
    const std::optional<Obstacle> obstacle = obstacle_to(*kernel);
    if (!obstacle) continue;
    all[*obstacle].share += scope.own_share_of(*kernel);
    all[*obstacle].kernels.push_back(kernel);
  }
  return all;
}

std::string in_kernels_that(double share, std::string_view what) {
  return fmt::format("{} of the kernel time is in kernels that {}", format_percent(share), what);
}

std::string describe_unchecked(Obstacle obstacle, const Unchecked& unchecked) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> names;
  for (const KernelProfile* kernel : unchecked.kernels) {
    if (std::string name = bare_name(kernel->name); std::ranges::count(names, name) == 0)
      names.push_back(std::move(name));
    if (names.size() <= kMostNamed) continue;
    names.back() = "others";
    break;
  }
  return fmt::format(
      "{} ({})",
      in_kernels_that(unchecked.share, kObstacles[static_cast<std::size_t>(obstacle)][0]),
      fmt::join(names, ", "));
}

}  // namespace

void add_kernel_gaps(const Capture& capture, const Scope& scope, bool lacks_a_view,
                     std::vector<Gap>& gaps) {
  double uncounted = 0;
  double partitioned = 0;
  bool lacks_lines = false;
  for (const KernelProfile* kernel : scope.kernels) {
    const double share = scope.own_share_of(*kernel);
    if (kernel->traffic && kernel->group->sm_count > 0) partitioned += share;
    const bool is_slow = kernel->time > kWorthwhile * kernel->floor();
    if (kernel->traffic && kernel->shape().in_graph && !kernel->traffic->is_counted && is_slow)
      uncounted += share;
    const AddressSample* sample = kernel->group->addresses;
    lacks_lines =
        lacks_lines || (scope.share_of(*kernel) >= kShareThatMatters && sample != nullptr &&
                        !sample->entry.has_line() && is_slow && kernel->library.empty());
  }
  if (uncounted >= kShareThatMatters && !lacks_a_view && !capture.recording.is_replayed) {
    gaps.push_back(
        {in_kernels_that(uncounted, "ran only in CUDA graphs, where bwprobe 0.2 had no counters"),
         "their figures are derived, and they were not checked for being bound by arithmetic",
         "record again"});
  }
  for (const auto& [obstacle, unchecked] : unchecked_kernels(capture, scope)) {
    const bool is_worth_saying =
        obstacle == Obstacle::kPassedOver
            ? unchecked.share >= kShareOfPassedOverWorthSaying && !lacks_a_view
            : unchecked.share >= kShareThatMatters || obstacle == Obstacle::kFaulted ||
                  obstacle == Obstacle::kHung;
    const auto& [what, cost, remedy] = kObstacles[static_cast<std::size_t>(obstacle)];
    if (is_worth_saying) gaps.push_back({describe_unchecked(obstacle, unchecked), cost, remedy});
  }
  if (partitioned >= kShareThatMatters)
    gaps.push_back({in_kernels_that(partitioned, "ran in a green context"),
                    "their ceiling is an estimate of what its SMs can move", ""});
  if (lacks_lines)
    gaps.push_back({"some kernels have no line table", "findings in them name no line",
                    "compile with -lineinfo"});
}

std::string why_unchecked(const Capture& capture, const Scope& scope) {
  if (const auto loss = std::ranges::find_if(capture.losses, &Loss::hides_work);
      loss != capture.losses.end())
    return loss->what;
  if (const UnrecordedWork unrecorded = unrecorded_work_in(scope);
      unrecorded.share >= kShareThatMatters)
    return unrecorded.describe();
  const Recording& recording = capture.recording;
  if (!recording.asked_for(View::kAddresses) && !recording.asked_for(View::kCounters)) return "";
  double all = 0;
  std::vector<std::string> reasons;
  for (auto& [obstacle, unchecked] : unchecked_kernels(capture, scope)) {
    const bool is_little = unchecked.share < kMostSharePassedOver;
    std::erase_if(unchecked.kernels, [&, why = obstacle](const KernelProfile* kernel) {
      // There is nothing to find in a wait, and little to advise on a library's matrix product.
      if (why == Obstacle::kUnseen)
        return !kernel->library.empty() || !recording.asked_for(View::kCounters);
      if (why == Obstacle::kUnwatched) return !kernel->library.empty() || mostly_computes(*kernel);
      // One that fills the GPU does not wait, and only ran beside one that does.
      if (why != Obstacle::kPassedOver)
        return why == Obstacle::kWaits && kernel->occupancy.waves < 1;
      return kernel->group->addresses != nullptr || kernel->group->counters != nullptr ||
             (is_little && scope.share_of(*kernel) < kShareThatMatters);
    });
    unchecked.share = 0;
    for (const KernelProfile* kernel : unchecked.kernels)
      unchecked.share += scope.own_share_of(*kernel);
    all += unchecked.share;
    if (!unchecked.kernels.empty()) reasons.push_back(describe_unchecked(obstacle, unchecked));
  }
  if (all < kShareThatMatters) return "";
  const auto is_cause = [](const Loss& loss) {
    return loss.view != View::kTimeline && !loss.is_side_effect;
  };
  if (const auto loss = std::ranges::find_if(capture.losses, is_cause);
      loss != capture.losses.end())
    reasons.push_back(fmt::format("{}: {}", name_of(loss->view), loss->what));
  return fmt::format("{}", fmt::join(reasons, "; "));
}

}  // namespace bwprobe
