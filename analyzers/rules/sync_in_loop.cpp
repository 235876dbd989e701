#include "analyzers/rules/frameworks.h"
#include "analyzers/rules/wording.h"
#include "analyzers/timing/timer_marks.h"

namespace bwprobe::rules {
namespace {

constexpr std::uint64_t kFewestWaits = 16;
constexpr std::uint64_t kLargestValue = 16 << 10;
// More than these in a row are data, which is copied in too small pieces.
constexpr std::size_t kMostValues = 15;
// After a longer pause, the host had work of its own to do with the result.
constexpr Time kLongestTurnaround = 150'000;
constexpr Time kLongestTurnaroundInPython = 500'000;
// Shorter kernels than this many launches are launch-bound with or without the waits.
constexpr double kShortestKernel = 3;
// What a wait alone costs is near what tracing adds to it.
constexpr double kGainOfBareWaits = 1.5;
// A framework that polls its events finds a few more or fewer complete in each run.
constexpr double kStrayEventWaits = 8;

struct Waits {
  std::uint64_t count = 0;
  std::uint64_t read_backs = 0;
  std::vector<Interval> stalls;
  std::map<std::uint32_t, std::pair<Time, const Call*>> by_site;
};

bool reads_a_value(const Process& process, const Work& work) {
  const auto transfers = work.transfers(process);
  return work.kernel_count == 0 && transfers.size() == 1 &&
         transfers[0].kind == TransferKind::kDownload && transfers[0].bytes <= kLargestValue;
}

// Adds the waits from one launch to the next work that is no read-back, which ends `turn`.
void add_waits(std::span<const Work* const> turn, const TimerMarks& marks, Time longest_turnaround,
               Waits& waits) {
  // Whoever times each launch has to wait for it.
  if (turn.size() > kMostValues + 2 || marks.lie_between(*turn.front()->call, *turn.back()->call))
    return;
  for (std::size_t i = 0; i + 1 < turn.size(); ++i) {
    const Work& work = *turn[i];
    const Work& next = *turn[i + 1];
    if (next.gpu_start - work.gpu_end > longest_turnaround) return;
    // A wait for no value may be all that orders two streams.
    const bool may_order_streams = turn.size() == 2 && work.call->stream != next.call->stream;
    if (work.awaited_at > next.call->start || may_order_streams) continue;
    ++waits.count;
    waits.read_backs += i > 0 ? 1 : 0;
    waits.stalls.push_back({turn.front()->gpu_end, next.gpu_start});
    auto& [time, call] = waits.by_site[work.call->site];
    time += std::max<Time>(next.gpu_start - work.gpu_end, 0);
    call = work.call;
  }
}

Waits waits_in(const HotRegion& region) {
  const TimerMarks marks(region.timeline());
  const std::span all(region.work);
  const Time longest =
      runs_python(*region.timeline().process) ? kLongestTurnaroundInPython : kLongestTurnaround;
  Waits waits;
  for (std::size_t first = 0, next = 1; next < all.size(); ++next) {
    if (reads_a_value(*region.timeline().process, *all[next])) continue;
    if (all[first]->kernel_count > 0)
      add_waits(all.subspan(first, next + 1 - first), marks, longest, waits);
    first = next;
  }
  return waits;
}

const char* fix_for_waits(Framework framework, bool reads_back) {
  if (!reads_back)
    return "unless the host looks at a result, wait once, after the loop: work in one stream runs "
           "in order without waits.";
  if (framework == Framework::kJax)
    return "keep the values as they are, in a list, and call jax.device_get on that once after the "
           "loop, or every few steps.";
  return framework != Framework::kNone
             ? "keep the values in tensors, which later operations take as they are; call .item() "
               "or .tolist() once after the loop, or every few steps."
             : "keep the values on the GPU, where later kernels can read them (for cuBLAS, with "
               "CUBLAS_POINTER_MODE_DEVICE); copy them back once after the loop, or every few "
               "steps.";
}

std::vector<Lead> sync_in_loop(const Program& program, const Unclaimed&) {
  std::vector<Lead> leads;
  for (const HotRegion& region : program.regions) {
    Waits waits = waits_in(region);
    if (waits.count < kFewestWaits) continue;
    const IntervalSet idle = times_without_kernels(region);
    double launches = 0;
    for (const Work* work : region.work) launches += work->kernel_count;
    const double launch = region.ceilings().launch_ns();
    if (region.length() - static_cast<double>(idle.length()) < kShortestKernel * launch * launches)
      continue;

    const bool reads_back = 2 * waits.read_backs >= waits.count;
    const auto stalled = static_cast<double>(IntervalSet(std::move(waits.stalls)).overlap(idle));
    // Host code that runs in those gaps has a finding of its own.
    double on_host = 0;
    for (const HostRow& row : region.account.rows)
      on_host += is_outside_cuda(row.mechanism) ? row.after_wait : 0;
    if (2 * on_host > stalled) continue;
    const Gain gain = gain_of(region, stalled, launches * region.ceilings().empty_kernel_ns());
    if (gain.factor() < (reads_back ? kWorthwhile : kGainOfBareWaits)) continue;
    const Call& call = *std::ranges::max_element(waits.by_site, {}, [](const auto& entry) {
                          return entry.second.first;
                        })->second.second;
    Finding finding = about_region(region, "the host waits inside a loop", call, gain);
    const std::vector<const HostRow*> drains =
        region.account.recurring_rows({Mechanism::kDraining});
    const bool has_line_of_wait =
        !reads_back && !drains.empty() && drains[0]->call->site != kNoIndex;
    if (has_line_of_wait) finding.location = drains[0]->location;
    finding.evidence = {
        fmt::format("{} times, the host waits for {} before it queues more, so the GPU then waits "
                    "for the host. "
                    "That leaves it idle for {} of the time.",
                    waits.count,
                    reads_back         ? "a value"
                    : has_line_of_wait ? "the GPU"
                                       : "this launch",
                    format_percent(1 - 1 / gain.factor()))};
    finding.fix = fix_for_waits(region.timeline().framework, reads_back);
    finding.measurements = {{"waits", waits.count},
                            {"idle_seconds", (gain.before - gain.after) / 1e9}};
    leads.push_back({finding});
  }
  return leads;
}

}  // namespace

const ProgramRule kSyncInLoop{.id = "sync-in-loop",
                              .check = sync_in_loop,
                              .shows_in = &Interruptions::event_waits,
                              .stray_count = kStrayEventWaits};

}  // namespace bwprobe::rules
