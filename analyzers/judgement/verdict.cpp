#include "analyzers/judgement/verdict.h"

#include <fmt/ranges.h>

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
  std::string text =
      fmt::format("No unit is saturated (the busiest, {}, is at {})", names_of(busiest).words,
                  format_percent(kernel.costs[busiest] / kernel.time));
  if (const auto stalled = kernel.share(Metric::kMemoryStallPercent)) {
    text +=
        fmt::format(", and its warps stall on memory for {} of their time and at barriers for {}",
                    format_percent(*stalled),
                    format_percent(kernel.share(Metric::kBarrierStallPercent).value_or(0)));
  }
  return text +
         fmt::format(
             ", at an occupancy of {}.",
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
ResourceNames shown_limit(const KernelProfile& kernel) {
  if (kernel.group->always_faults && kNear * kernel.time < static_cast<double>(kernel.group->time))
    return {"page-faults", "waiting for pages of managed memory"};
  const Resource limit = kernel.costs.limit();
  return names_of(limit == Resource::kDram && kernel.has_ceiling_of_l2 ? Resource::kL2 : limit);
}

// Ends in "line 9 (61%), line 12 (20%)". Lines of another file than the kernel's have its name.
std::string costliest_lines(const KernelRow& row) {
  constexpr std::size_t kMostLines = 3;
  constexpr double kShareWorthNaming = 0.1;
  std::vector<LineCost> lines = row.source.lines;
  std::erase_if(lines, [](const LineCost& line) {
    return !line.location.has_line() || line.share_of_limit.value_or(0) <= 0;
  });
  if (lines.empty()) return "";
  std::ranges::stable_sort(lines, std::greater(), &LineCost::share_of_limit);
  const std::string home = row.location.value_or(Location{}).file;
  std::vector<std::string> named;
  for (const LineCost& line : lines) {
    if (named.size() == kMostLines || (!named.empty() && *line.share_of_limit < kShareWorthNaming))
      break;
    const std::string& file = line.location.file;
    named.push_back(fmt::format("{}{} ({})", file == home ? "line " : base_name(file) + ':',
                                line.location.line, format_percent(*line.share_of_limit)));
  }
  return fmt::format(" Its {} come most from {}.", row.source.measure, fmt::join(named, ", "));
}

// A share of the bandwidth says nothing of a kernel, such as a GEMM, that could never reach it.
std::string how_far_from_its_floor(const KernelProfile& kernel, const KernelRow& row) {
  constexpr double kShareOfRealWork = 0.1;
  const double arithmetic = kernel.costs.most_of(kPipelines);
  if (!kArithmetic.has(kernel.costs.limit()) &&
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

std::pair<Verdict, std::string> verdict_on(const KernelProfile& kernel, const Finding* cause) {
  const bool explains = cause != nullptr && (cause->severity != Severity::kNote || !cause->gain ||
                                             cause->gain->factor() >= kWorthwhile);
  if (explains) return {Verdict::kSlow, cause->id};
  if (!kernel.traffic)
    return {Verdict::kNotSampled,
            has_unseen_accesses(*kernel.group) ? "bytes unknown" : "not sampled"};
  if (!kernel.has_own_time)
    return {Verdict::kNotSampled,
            kernel.group->always_faults ? "always waited for pages" : "never ran alone"};
  if (kernel.time < kTooShortNs) return {Verdict::kTooShort, "too short to judge"};
  if (kernel.is_at_ceiling()) {
    return {Verdict::kAtCeiling,
            kernel.runs_from_cache() ? "at its ceiling, in L2" : "at its ceiling"};
  }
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
  if (row.verdict == Verdict::kAtCeiling || row.verdict == Verdict::kNearCeiling) return 0;
  if (row.verdict == Verdict::kNotSampled || row.verdict == Verdict::kTooShort ||
      !is_limit_known(kernel))
    return std::nullopt;
  if (!needs_evidence(kernel, row)) return 0;
  return std::max(1 - std::max(kernel.memory_floor, kernel.costs.most_of(kOwnWork)) / kernel.time,
                  0.0);
}

}  // namespace

void add_verdict(const Scope& scope, const KernelProfile& kernel, const Finding* cause,
                 KernelRow& row) {
  std::tie(row.verdict, row.verdict_text) = verdict_on(kernel, cause);
  if (row.verdict == Verdict::kSlow) row.finding_id = cause->id;
  if (kernel.traffic && is_limit_known(kernel)) {
    const ResourceNames limit = shown_limit(kernel);
    row.limit = limit.id;
    row.limit_text = limit.words;
  }
  if (const auto lost = lost_share(kernel, row, cause)) row.lost_time = *lost * row.total_time;
  const Sweep* sweep = scope.sweep_of(kernel);
  row.has_best_block = sweep != nullptr && sweep->fastest == &kernel;
  const bool matters = (sweep == nullptr || row.has_best_block) &&
                       scope.wholes.at(&kernel).share >= kShareThatMatters;
  if (kernel.library.empty() && needs_evidence(kernel, row) && matters) {
    row.evidence =
        fmt::format("{}, and no rule has a fix. {}{}", how_far_from_its_floor(kernel, row),
                    why_limit(kernel), costliest_lines(row));
  }
}

}  // namespace bwprobe
