#include "analyzers/timeline/kernel_groups.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "analyzers/timeline/samples.h"

namespace bwprobe {
namespace {

// Selects instead of sorting, as does the next, to stay linear in the launches.
Time at_rank(std::span<Time> durations, std::size_t rank) {
  std::ranges::nth_element(durations, durations.begin() + static_cast<std::ptrdiff_t>(rank));
  return durations[rank];
}

// The duration at which half of the sum is reached, counting from the shortest.
Time median_by_time(std::span<Time> durations) {
  // A launch that the GPU paused in is one long outlier, and must not become the typical one.
  if (durations.size() >= 3) {
    const Time second_longest = at_rank(durations, durations.size() - 2);
    if (durations.back() > 10 * second_longest) durations = durations.first(durations.size() - 1);
  }
  Time rest = (std::reduce(durations.begin(), durations.end()) + 1) / 2;
  while (durations.size() > 1) {
    const std::size_t half = durations.size() / 2;
    at_rank(durations, half);
    const std::span<Time> shorter = durations.first(half);
    const Time sum = std::reduce(shorter.begin(), shorter.end());
    durations = sum >= rest ? shorter : durations.subspan(half);
    if (sum < rest) rest -= sum;
  }
  return durations[0];
}

bool has_long_first_launch(const KernelGroup& group, std::span<const GroupMember> members) {
  constexpr std::size_t kFewestLaunches = 4;
  constexpr Time kLeastLonger = 5000;
  const GroupMember& first = members[0];
  const Time usual = group.time + group.time / 5 + kLeastLonger;
  return members.size() >= kFewestLaunches && !first.faulted && !first.is_unsaved &&
         first.duration > usual + group.time / 10 && members[1].duration < usual &&
         std::ranges::all_of(members,
                             [&](const GroupMember& m) { return m.arguments == first.arguments; });
}

void summarize(KernelGroup& group, const std::vector<GroupMember>& members) {
  // Launches that faulted, and the first, say little about the kernel. They count only if no others
  // remain.
  group.always_faults = std::ranges::all_of(members, &GroupMember::faulted);
  const auto has_own_time = [&](const GroupMember& m) { return group.always_faults || !m.faulted; };
  const bool skips_first = std::any_of(members.begin() + 1, members.end(), has_own_time);
  const auto is_warm = [&](const GroupMember& m) {
    return has_own_time(m) && !(skips_first && m.ordinal == 0);
  };
  const auto ran_alone = [&](const GroupMember& m) {
    return is_warm(m) && m.crowded <= m.duration / 10;
  };
  Time crowded = 0;
  for (const GroupMember& member : members) crowded += member.crowded;
  const bool is_crowded = crowded > group.total / 5;
  // Another process's turn on the GPU makes one launch long, and leaves the others as they are.
  const bool skips_crowded = is_crowded && 4 * std::ranges::count_if(members, ran_alone) >=
                                               3 * std::ranges::count_if(members, is_warm);
  const auto is_steady = [&](const GroupMember& m) {
    return skips_crowded ? ran_alone(m) : is_warm(m);
  };
  std::vector<Time> durations;
  durations.reserve(members.size());
  for (const GroupMember& member : members) {
    if (is_steady(member)) durations.push_back(member.duration);
  }
  const Time typical = median_by_time(durations);
  group.shares_gpu = is_crowded && !skips_crowded;
  group.alone_share =
      1 - static_cast<double>(crowded) / static_cast<double>(std::max<Time>(group.total, 1));
  group.time = std::max<Time>(typical, 1);
  group.spread = static_cast<double>(at_rank(durations, durations.size() * 3 / 4) -
                                     at_rank(durations, durations.size() / 4)) /
                 static_cast<double>(group.time);

  const auto is_typical = [&](const GroupMember& m) {
    return is_steady(m) && std::abs(m.duration - typical) <= group.time / 10;
  };
  auto picked = std::ranges::find_if(
      members, [&](const GroupMember& m) { return is_typical(m) && !m.is_unsaved; });
  group.is_unsaved = picked == members.end();
  if (group.is_unsaved) picked = std::ranges::find_if(members, is_typical);
  group.typical_launch = key_of(*group.shape, picked->ordinal);
  if (const auto next = picked + 1; next != members.end() && !next->is_unsaved)
    group.next_launch = key_of(*group.shape, next->ordinal);
  std::set<std::uint32_t> arguments;
  group.has_many_arguments = std::ranges::any_of(members, [&](const GroupMember& m) {
    arguments.insert(m.arguments);
    return arguments.size() > 2;
  });
  group.first_time = members[0].duration;
  if (has_long_first_launch(group, members))
    group.long_first_launch = key_of(*group.shape, members[0].ordinal);
}

void find_stand_ins(std::vector<KernelGroup>& groups) {
  std::map<LaunchKey, std::uint32_t> outside;
  for (std::uint32_t i = 0; i < groups.size(); ++i) {
    if (!groups[i].shape->in_graph) outside[key_of(*groups[i].shape, 0)] = i;
  }
  for (KernelGroup& group : groups) {
    if (!group.shape->in_graph) continue;
    const auto twin = outside.find({group.shape->name, group.shape->grid, group.shape->block});
    // Another time would mean other arguments.
    if (twin == outside.end() || std::abs(groups[twin->second].time - group.time) > group.time / 5)
      continue;
    group.stand_in = twin->second;
    if (group.counters != nullptr || group.has_sample_of_other_work) continue;
    group.counters = groups[twin->second].counters;
    group.lines = groups[twin->second].lines;
    group.stalls = groups[twin->second].stalls;
  }
}

void mark_flushed(const Process& process, const std::vector<Work>& work, KernelGroups& kernels) {
  struct History {
    double filled_at_last_launch = 0;
    std::uint64_t flushes = 0;
  };
  std::vector<History> histories(kernels.groups.size());
  double filled = 0;
  for (const Work& item : work) {
    const double before = std::exchange(filled, filled + share_of_l2_filled(process, item));
    if (item.kernel_count != 1) continue;
    KernelGroup& group = kernels.groups[kernels.of_run[item.first_kernel]];
    History& history = histories[kernels.of_run[item.first_kernel]];
    const double between = before - std::exchange(history.filled_at_last_launch, filled);
    if (between >= kShareThatFlushes && item.call != group.first_call)
      group.is_flushed = 2 * ++history.flushes >= group.launches;
  }
}

}  // namespace

double share_of_l2_filled(const Process& process, const Work& work) {
  if (process.devices.empty()) return 0;
  const Device& device = process.devices[0];
  double bytes = 0;
  for (const Transfer& transfer : work.transfers(process))
    bytes += static_cast<double>(transfer.bytes);
  for (const KernelRun& run : work.kernels(process))
    bytes += static_cast<double>(run.duration) * device.peak_bandwidth();
  return bytes / std::max<double>(device.l2_bytes, 1);
}

KernelGroups group_kernels(const Capture& capture, const Process& process,
                           const std::vector<Work>& work, const IntervalSet& migrations,
                           const Crowding& crowding) {
  const std::vector<std::size_t> tally_of = tally_of_each_shape(process);
  std::vector<std::uint64_t> counts(process.shapes.size());

  KernelGroups result{.of_run = std::vector(process.kernels.size(), kNoIndex)};
  std::map<std::uint64_t, std::uint32_t> index_of;
  std::vector<std::vector<GroupMember>> members;
  std::vector<std::int64_t> leads;  // Boyer and Moore's majority vote, among each group's sites.
  const std::vector<const IntervalSet*> crowded = crowding.by_shape(process);
  for (const Work& item : work) {
    for (std::uint32_t i = item.first_kernel; i < item.first_kernel + item.kernel_count; ++i) {
      const KernelRun& run = process.kernels[i];
      const auto [entry, is_new] =
          index_of.try_emplace(std::uint64_t{run.shape} << 32 | item.range, members.size());
      if (is_new) {
        result.groups.push_back({&process.shapes[run.shape], item.range, item.call});
        result.groups.back().sm_count = process.streams[item.call->stream].sm_count;
        members.emplace_back();
        leads.push_back(0);
      }
      KernelGroup& group = result.groups[result.of_run[i] = entry->second];
      ++group.launches;
      if (leads[entry->second] == 0) group.site = item.call->site;
      leads[entry->second] += group.site == item.call->site ? 1 : -1;
      const Work* before = std::exchange(group.last_work, &item);
      group.unawaited += before != nullptr && before->awaited_at > item.call->start ? 1 : 0;
      group.total += run.duration;
      members[entry->second].push_back({run.duration, counts[tally_of[run.shape]]++,
                                        crowded[run.shape]->overlap(run.start, run.end()),
                                        static_cast<std::uint32_t>(item.call->amount),
                                        migrations.overlap(run.start, run.end()) > 0,
                                        item.call->is_unsaved});
      if (!members[entry->second].back().faulted) continue;
      ++group.faulted_launches;
      if (run.duration >= group.longest_faulted)
        std::tie(group.faulted_call, group.longest_faulted) = std::pair(item.call, run.duration);
      group.faulted_total += run.duration;
    }
  }

  std::set<std::string_view> parents;
  for (const ParentKernel& parent : process.parent_kernels) parents.insert(parent.name);
  std::set<std::string_view> left_out;
  for (const UnreplayedKernel& kernel : capture.unreplayed_kernels) left_out.insert(kernel.name);
  for (std::size_t i = 0; i < members.size(); ++i) {
    KernelGroup& group = result.groups[i];
    summarize(group, members[i]);
    group.is_left_out = left_out.contains(group.shape->name);
    group.is_parent = parents.contains(group.shape->name);
    if (!group.is_parent) attach_samples(capture, members[i], group);
  }
  mark_flushed(process, work, result);
  find_stand_ins(result.groups);
  return result;
}

}  // namespace bwprobe
