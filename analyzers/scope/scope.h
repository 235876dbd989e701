#pragma once

#include <deque>
#include <vector>

#include "analyzers/scope/selection.h"
#include "analyzers/timing/audit.h"
#include "text/names.h"

namespace bwprobe {

// A kernel with less of the kernel time than this is not worth a warning.
inline constexpr double kShareThatMatters = 0.05;

// The launches of one kernel over the same bytes with three block sizes or more.
struct Sweep {
  const KernelProfile* fastest = nullptr;
  const KernelProfile* slowest = nullptr;
  double time = 0;  // Of all of them.
};

// All the launches of one kernel, whatever their shapes and template arguments.
struct WholeKernel {
  std::uint64_t launches = 0;
  double share = 0;
};

// For each process in which a framework began by setting up, compiling and tuning: when that ended.
using TuningEnds = std::map<const Timeline*, Time>;

// The selected part of an analysed capture.
struct Scope {
  // `spans` has one for each process.
  Scope(const Selection& selected, const std::deque<SpanIndex>& spans, const TimingAudit& timing,
        const std::set<const KernelProfile*>& waiting, TuningEnds tuning = {});

  [[nodiscard]] bool covers(const Timeline& timeline, std::uint32_t range) const {
    return selection->range.empty() || path_contains(timeline.ranges[range].path, selection->range);
  }
  [[nodiscard]] bool is_tuning(const Timeline& timeline, const Work& work) const {
    const auto end = tuning_ends.find(&timeline);
    return end != tuning_ends.end() && work.call->start < end->second;
  }
  [[nodiscard]] bool selects(const std::string& mangled_name) const {
    if (!selection->is_kernel) return true;
    const std::string full = demangle(mangled_name);
    const std::string shown = shorten(full);
    return selection->is_kernel(full) || selection->is_kernel(shown) ||
           selection->is_kernel(bare_name(shown));
  }
  [[nodiscard]] bool selects(const KernelProfile& kernel) const;
  // Of these launches alone, so the shares of several kernels add up.
  [[nodiscard]] double own_share_of(const KernelProfile& kernel) const {
    return static_cast<double>(kernel.group->total) / std::max(kernel_time, 1.0);
  }
  // Adds the same launches in the other processes. In a job with many ranks, each rank has only a
  // small share of the time, so otherwise no kernel would be worth a warning.
  [[nodiscard]] double share_of(const KernelProfile& kernel) const {
    const auto in_all = time_in_all_processes.find(&kernel);
    return in_all == time_in_all_processes.end() ? own_share_of(kernel)
                                                 : in_all->second / std::max(kernel_time, 1.0);
  }
  // Of the same kernel's other launch shapes that were not sampled, and are most like this one.
  [[nodiscard]] double share_that_it_stands_for(const KernelProfile& kernel) const {
    const auto time = time_of_like_shapes.find(&kernel);
    return time == time_of_like_shapes.end() ? 0 : time->second / std::max(kernel_time, 1.0);
  }
  // Of a sweep's launches, for which its fastest block size stands.
  [[nodiscard]] double share_of(const Sweep& sweep) const {
    return sweep.time / std::max(kernel_time, 1.0);
  }
  // Null if it is in none.
  [[nodiscard]] const Sweep* sweep_of(const KernelProfile& kernel) const {
    const auto sweep = sweeps.find(&kernel);
    return sweep == sweeps.end() ? nullptr : &sweep->second;
  }
  [[nodiscard]] bool is_timed(const KernelProfile& kernel) const {
    return timed_kernels.contains(&kernel);
  }
  // It is a library's, in a job whose steps would gain little however much its kernels did.
  [[nodiscard]] bool is_hidden_by_host(const KernelProfile& kernel) const {
    return !kernel.library.empty() && bound_by_host.contains(kernel.timeline);
  }
  // Completes "it cannot be replayed: ...". Empty if there is none.
  [[nodiscard]] std::string_view obstacle_to_saving(const KernelProfile& kernel) const;

  const Selection* selection = nullptr;
  const TimingAudit* audit = nullptr;
  std::vector<const Timeline*> timelines;
  std::vector<const KernelProfile*> kernels;  // The most time first.
  double kernel_time = 0;
  std::map<const KernelProfile*, double> time_in_all_processes;  // Empty with one process.
  std::map<const KernelProfile*, double> time_of_like_shapes;
  // The launch shapes that make up those times, each with the sampled one that stands for it.
  std::map<const KernelProfile*, const KernelProfile*> stood_for;
  std::map<const KernelProfile*, Sweep> sweeps;
  std::map<const KernelProfile*, WholeKernel> wholes;
  std::set<const KernelProfile*> timed_kernels;
  std::set<const KernelProfile*> need_company;  // See kernels_that_need_company().
  std::vector<const Claim*> claims;
  std::vector<const SpanFacts*> timers;
  // If no figure was traced: the timers after which a result was printed, such as a GFLOP/s.
  std::vector<const SpanFacts*> timers_of_untraced_figures;
  TuningEnds tuning_ends;
  std::set<const Timeline*> bound_by_host;
  std::vector<const KernelProfile*> tuned_kernels;  // They ran only then, and are not in `kernels`.
};

}  // namespace bwprobe
