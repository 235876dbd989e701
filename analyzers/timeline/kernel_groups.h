#pragma once

#include <optional>
#include <vector>

#include "analyzers/timeline/crowding.h"
#include "analyzers/timeline/work.h"
#include "capture/capture.h"

namespace bwprobe {

// The launches of one kernel with one shape in one NVTX range.
struct KernelGroup {
  const KernelShape* shape = nullptr;
  std::uint32_t range = 0;
  const Call* first_call = nullptr;
  const Work* last_work = nullptr;
  std::uint32_t site = kNoIndex;  // That of most launches, if one has most, and not a warm-up's.
  std::uint64_t launches = 0;
  std::uint64_t unawaited = 0;  // Launches that nothing had waited for when the next was queued.
  Time total = 0;
  bool has_many_arguments = false;  // More sets of them than two buffers that take turns make.

  // The time of a steady-state launch. Half of the group's time is in launches at least this long,
  // so many small launches with the same shape do not hide the large ones.
  Time time = 0;
  double spread = 0;           // The interquartile range of the launches, as a share of `time`.
  bool shares_gpu = false;     // For much of its time, other kernels ran too.
  double alone_share = 1;      // Of its time.
  bool always_faults = false;  // Every launch waited for managed memory.
  std::uint64_t faulted_launches = 0;
  Time faulted_total = 0;
  Time longest_faulted = 0;
  const Call* faulted_call = nullptr;  // Of that one.
  bool is_flushed = false;             // Between most launches, other work could have filled L2.
  bool is_parent = false;      // It launches others from the GPU, so its time is not its own.
  std::uint32_t sm_count = 0;  // Of its green context; 0 if it has the whole GPU.

  // An early launch that takes `time`, and the launch after it.
  LaunchKey typical_launch;
  std::optional<LaunchKey> next_launch;
  Time first_time = 0;
  // Set if it took much longer than all the later ones, which have the same arguments.
  std::optional<LaunchKey> long_first_launch;

  bool is_left_out = false;  // Of the replay, which so lacked what it writes.
  bool is_unsaved = false;   // No launch that takes `time` can be replayed.
  // For a graph's kernel, the group of the same launch outside a graph, as in a warm-up. It lends
  // its line and, if this one has none, its counters.
  std::uint32_t stand_in = kNoIndex;

  const CounterSample* counters = nullptr;
  const LineSample* lines = nullptr;
  const StallSample* stalls = nullptr;
  const AddressSample* addresses = nullptr;
  const AddressSample* next_addresses = nullptr;
  const AddressSample* first_addresses = nullptr;  // Of `long_first_launch`.
  bool has_sample_of_other_work = false;           // It is left out of those.
};

struct KernelGroups {
  std::vector<KernelGroup> groups;  // In the order of their first launches.
  // For each of the process's kernel runs; kNoIndex if it has no call.
  std::vector<std::uint32_t> of_run;
};

// The most bytes that the work can have brought into L2, as a share of it.
double share_of_l2_filled(const Process& process, const Work& work);
inline constexpr double kShareThatFlushes = 0.9;

KernelGroups group_kernels(const Capture& capture, const Process& process,
                           const std::vector<Work>& work, const IntervalSet& migrations,
                           const Crowding& crowding);

}  // namespace bwprobe
