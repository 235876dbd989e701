#include "analyzers/judgement/verdict.h"

#include <fmt/ranges.h>

#include "analyzers/rules/latency.h"
#include "text/units.h"

namespace bwprobe {
namespace {

// Busy with these, a kernel is doing the work that it is there for.
constexpr Resources kOwnWork = {Resource::kFloat,  Resource::kDouble,  Resource::kSpecialFunction,
                                Resource::kTensor, Resource::kTexture, Resource::kPcie};
// Below this share of its ceiling, a kernel that is busy with anything else is worth a look.
constexpr double kFarFromCeiling = 0.5;

std::string why_latency(const KernelProfile& kernel) {
  if (kernel.group->counters == nullptr)
    return "Without counters, its limit is unknown: a kernel that is bound by arithmetic looks "
           "like this.";
  const Resource busiest = kernel.costs.busiest();
  const std::string idle =
      fmt::format("No unit is saturated (the busiest, {}, is at {}).", names_of(busiest).words,
                  format_percent(kernel.costs[busiest] / kernel.time));
  const Account& account = kernel.account;
  const double waiting =
      account.time_of(Mechanism::kMemoryLatency) + account.time_of(Mechanism::kBarriers);
  const std::optional<rules::Latency> latency = rules::latency_of(kernel);
  if (latency && waiting >= kernel.time - kernel.time / kWorthwhile) {
    const bool has_enough =
        latency->flight.bytes > rules::kEnoughInFlight * latency->flight.needed_bytes;
    return idle + " " +
           (has_enough ? "Its threads load enough at once, but a block has no loads in flight "
                         "while it waits or computes: give each block more steps, and load ahead."
                       : latency->sentences);
  }
  return fmt::format(
      "{} At an occupancy of {}, its warps wait for their own earlier instructions: more warps, or "
      "more independent work in each, would fill the gaps.",
      idle,
      format_percent(
          kernel.share(Metric::kOccupancyPercent).value_or(kernel.occupancy.theoretical)));
}

// Latency is what is left when no unit is busy, and only counters show that none is.
bool is_limit_known(const KernelProfile& kernel) {
  return kernel.costs.limit() != Resource::kLatency || kernel.group->counters != nullptr;
}

std::string why_limit(const KernelProfile& kernel) {
  const Resource limit = kernel.costs.limit();
  const double useful = std::max(kernel.traffic->useful.total(), 1.0);
  if (limit == Resource::kLatency) return why_latency(kernel);
  if (limit == Resource::kSlowestSm) {
    return fmt::format("The average SM has work for only {} of the launch.",
                       format_percent(*kernel.share(Metric::kSmActivePercent)));
  }
  std::string text = fmt::format("It is bound by {}, for {} of the launch", names_of(limit).words,
                                 format_percent(kernel.costs[limit] / kernel.time));
  if (const auto instructions = kernel.metric(Metric::kThreadInstructions);
      instructions && kBookkeeping.has(limit)) {
    text += fmt::format(": it runs {} instructions for each 4 useful bytes",
                        format_number(4 * *instructions / useful));
  } else if (limit == Resource::kDram) {
    text += fmt::format(": that moves {} the useful bytes",
                        format_factor(kernel.costs[limit] * kernel.ceiling / useful));
  } else if (limit == Resource::kBlockStarts) {
    text += fmt::format(": each moves only {}, so give each more to do",
                        format_bytes(useful / static_cast<double>(kernel.shape().grid.count())));
  }
  return text + '.';
}

// The cost model's DRAM stands for the kernel's ceiling wherever its data is, and its times are
// those of a launch that finds its pages on the GPU.
Names shown_limit(const KernelProfile& kernel) {
  if (kernel.group->always_faults && kNear * kernel.time < static_cast<double>(kernel.group->time))
    return {"page-faults", "waiting for pages of managed memory"};
  const Resource limit = kernel.costs.limit();
  return names_of(limit == Resource::kDram && kernel.has_ceiling_of_l2 ? Resource::kL2 : limit);
}

// A share of the bandwidth says nothing of a kernel, such as a GEMM, that could never reach it.
std::string how_far_from_its_floor(const KernelProfile& kernel, const KernelRow& row) {
  constexpr double kShareOfRealWork = 0.1;
  const double arithmetic = kernel.costs.most_of(kPipelines);
  if (!kArithmetic.has(kernel.costs.limit()) &&
      kernel.costs.busiest(kPipelines) != Resource::kInteger &&
      arithmetic > std::max(kernel.memory_floor, kShareOfRealWork * kernel.time)) {
    return fmt::format("Its arithmetic needs only {} of its time",
                       format_percent(arithmetic / kernel.time));
  }
  return fmt::format("It reaches {} of its ceiling",
                     format_percent(row.share_of_ceiling().value_or(0)));
}

bool needs_evidence(const KernelProfile& kernel, const KernelRow& row) {
  const bool is_bound =
      row.verdict == Verdict::kArithmeticBound || row.verdict == Verdict::kCacheBound;
  // Much floating-point work also keeps instruction issue and L1 busy.
  const Resource limit = kernel.costs.limit();
  const bool computes =
      kOwnWork.has(limit) || (limit != Resource::kInteger && limit != Resource::kAtomics &&
                              kernel.costs.most_of(kOwnWork) > kSaturated / 2 * kernel.time);
  return row.verdict == Verdict::kSlowUnexplained ||
         (is_bound && !computes && row.share_of_ceiling().value_or(1) < kFarFromCeiling);
}

std::pair<Verdict, std::string> verdict_by_shapes(const KernelProfile& kernel) {
  const LibraryWork& work = *kernel.in_operator.work;
  if (kernel.time < kTooShortNs) return {Verdict::kTooShort, "too short to judge"};
  if (work.time_of_operations > work.time_of_bytes)
    return {Verdict::kArithmeticBound,
            fmt::format("bound by arithmetic, at {} of its rate",
                        format_percent(std::min(work.floor() / kernel.time, 1.0)))};
  if (kernel.time <= kNear * work.floor() + kernel.ceilings.ramp_ns())
    return {Verdict::kNearCeiling, "near its ceiling"};
  return {Verdict::kSlowUnexplained, "slow for its shape"};
}

// Starting takes so much of a short launch that its bandwidth alone would look poor.
std::string which_ceiling(const KernelProfile& kernel) {
  constexpr double kShareThatLooksFull = 0.8;
  const bool is_short =
      kernel.traffic->useful.total() / kernel.time < kShareThatLooksFull * kernel.ceiling;
  return std::string(is_short ? " for so short a launch" : "") +
         (kernel.runs_from_cache() ? ", in L2" : "");
}

std::pair<Verdict, std::string> verdict_on(const KernelProfile& kernel, const Finding* cause) {
  const bool explains = cause != nullptr && (cause->severity != Severity::kNote || !cause->gain ||
                                             cause->gain->factor() >= kWorthwhile);
  if (explains) return {Verdict::kSlow, cause->id};
  if (kernel.in_operator.work) return verdict_by_shapes(kernel);
  if (!kernel.traffic)
    return {Verdict::kNotSampled,
            has_unseen_accesses(*kernel.group) ? "bytes unknown" : "not sampled"};
  if (!kernel.has_own_time)
    return {Verdict::kNotSampled,
            kernel.group->always_faults ? "always waited for pages" : "never ran alone"};
  if (kernel.time < kTooShortNs) return {Verdict::kTooShort, "too short to judge"};
  if (kernel.is_at_ceiling())
    return {Verdict::kAtCeiling, "at its ceiling" + which_ceiling(kernel)};
  const Resource limit = kernel.costs.limit();
  const std::string bound = fmt::format("bound by {}", names_of(limit).words);
  if (kArithmetic.has(limit)) return {Verdict::kArithmeticBound, bound};
  if (kernel.time <= kNear * kernel.memory_floor)
    return {Verdict::kNearCeiling, "near its ceiling"};
  constexpr Resources kCachesAndLink = {Resource::kL1,       Resource::kL2,      Resource::kTexture,
                                        Resource::kConstant, Resource::kAtomics, Resource::kPcie};
  if (kCachesAndLink.has(limit)) return {Verdict::kCacheBound, bound};
  if (is_limit_known(kernel)) return {Verdict::kSlowUnexplained, bound};
  return {Verdict::kSlowUnexplained,
          kernel.library.empty() ? "slow, limit unknown" : "slow, inside " + kernel.library};
}

// A kernel that is busy with its own work, or near its ceiling, loses nothing that a fix could win.
std::optional<double> lost_share(const KernelProfile& kernel, const KernelRow& row,
                                 const Finding* cause) {
  if (row.verdict == Verdict::kSlow) {
    const bool is_of_a_launch = cause->gain && cause->gain->of == Gain::Of::kLaunch;
    return is_of_a_launch ? std::optional(1 - 1 / cause->gain->factor()) : std::nullopt;
  }
  // No other kernel is the caller's to choose.
  if (row.verdict == Verdict::kAtCeiling || row.verdict == Verdict::kNearCeiling ||
      kernel.in_operator.work)
    return 0;
  if (row.verdict == Verdict::kNotSampled || row.verdict == Verdict::kTooShort ||
      !is_limit_known(kernel))
    return std::nullopt;
  if (!needs_evidence(kernel, row)) return 0;
  return std::max(1 - std::max(kernel.memory_floor, kernel.costs.most_of(kOwnWork)) / kernel.time,
                  0.0);
}

// Arithmetic may be needed, but only its author can tell. Tensor cores, textures and the link are
// used on purpose, and a library's arithmetic is not the user's to change.
double open_share(const KernelProfile& kernel, Verdict verdict, const KernelRow& row) {
  const double in_faults =
      row.account.time_of(Mechanism::kPageFaults) / std::max(row.total_time, 1.0);
  if (verdict == Verdict::kNotSampled || verdict == Verdict::kTooShort ||
      verdict == Verdict::kAtCeiling)
    return in_faults;
  if (!kernel.library.empty())
    return std::max(in_faults, row.lost_time.value_or(0) / std::max(row.total_time, 1.0));
  constexpr Resources kOnPurpose = {Resource::kTensor, Resource::kTexture, Resource::kPcie};
  const double needed = kOnPurpose.has(kernel.costs.limit()) ? kernel.time : kernel.memory_floor;
  return std::max(in_faults, 1 - needed / kernel.time);
}

}  // namespace

void add_verdict(const Scope& scope, const KernelProfile& kernel, const Finding* cause,
                 KernelRow& row) {
  std::tie(row.verdict, row.verdict_text) = verdict_on(kernel, cause);
  if (row.verdict == Verdict::kSlow) row.finding_id = cause->id;
  if (kernel.traffic && is_limit_known(kernel)) {
    const Names limit = shown_limit(kernel);
    row.limit = limit.id;
    row.limit_text = limit.words;
  }
  if (const auto lost = lost_share(kernel, row, cause)) row.lost_time = *lost * row.total_time;
  const Sweep* sweep = scope.sweep_of(kernel);
  row.has_best_block = sweep != nullptr && sweep->fastest == &kernel;
  const bool matters = (sweep == nullptr || row.has_best_block) &&
                       scope.wholes.at(&kernel).share >= kShareThatMatters;
  row.open_share =
      sweep == nullptr || row.has_best_block ? open_share(kernel, row.verdict, row) : 0;
  const bool is_judged = kernel.traffic && !kernel.in_operator.work && kernel.time >= kTooShortNs &&
                         !kernel.is_at_ceiling();
  row.shows_account = matters && (is_judged || row.open_share >= 1 - 1 / kWorthwhile);
  // A kernel may have a shape for each of its launches, and only a few of those are sampled.
  if (const auto like = scope.stood_for.find(&kernel);
      like != scope.stood_for.end() && scope.sweep_of(*like->second) == nullptr)
    row.open_share = open_share(*like->second, verdict_on(*like->second, nullptr).first, row);
  if (kernel.library.empty() && is_judged && needs_evidence(kernel, row) && matters) {
    row.evidence =
        fmt::format("{}, and no rule has a fix{}. {}", how_far_from_its_floor(kernel, row),
                    cause != nullptr ? " that gains much" : "", why_limit(kernel));
  }
}

}  // namespace bwprobe
