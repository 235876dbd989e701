#include "analyzers/kernels/access_pattern.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <utility>

#include "text/names.h"

namespace bwprobe {
namespace {

constexpr double kNegligibleWaste = 0.05;
constexpr double kRunsOfMisaligned = 3;
constexpr std::uint64_t kShortestRow = 4;  // In elements.
constexpr std::uint64_t kLargestStruct = 256;
// A table this small stays in the caches, in whatever order it is used.
constexpr std::uint64_t kSmallTable = 64 << 10;
constexpr std::uint64_t kBlocksThatShowExtent = 3;

// What one thread does, across the instructions of a pattern.
struct ThreadWalk {
  std::map<std::uint64_t, std::uint32_t> accesses;  // Widths, by address.
  std::uint64_t loop_step = 0;                      // 0 without a loop.
};

// The instructions of one pattern, and what each warp did with them.
struct Group {
  std::vector<const InstructionStats*> members;
  std::map<const WarpTrace*, std::vector<const InstructionTrace*>> traces;
};

ThreadWalk walk_of(const AddressSample& sample,
                   const std::vector<const InstructionTrace*>& traces) {
  ThreadWalk walk;
  int lane = -1;
  for (const InstructionTrace* trace : traces) {
    if (lane < 0) lane = std::countr_zero(trace->requests[0].lanes);
    const Request* previous = nullptr;
    for (const Request& request : trace->requests) {
      if (std::countr_zero(request.lanes) != lane) continue;
      walk.accesses[request.first] = sample.instructions[trace->instruction].width;
      if (previous != nullptr && previous->first != request.first) {
        const std::uint64_t step =
            std::max(previous->first, request.first) - std::min(previous->first, request.first);
        walk.loop_step = walk.loop_step == 0 ? step : std::min(walk.loop_step, step);
      }
      previous = &request;
    }
  }
  return walk;
}

std::uint64_t longest_run(const ThreadWalk& walk) {
  std::uint64_t longest = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  for (const auto& [address, width] : walk.accesses) {
    if (address > end) start = address;
    end = std::max(end, address + width);
    longest = std::max(longest, end - start);
  }
  return longest;
}

// What a kernel's parameters say that its arrays hold.
enum class Elements : std::uint8_t { kNumbers, kUnknown, kStructs };

// Addresses alone cannot tell `items[i].x` from `words[8 * i]`, so the parameters' types do. A
// pointer to one struct of settings shows as an array of which all threads read the same few bytes.
Elements elements_of(const std::string& signature, const std::vector<InstructionStats>& stats) {
  if (takes_only_numbers(signature, Pointers::kAllowed)) return Elements::kNumbers;
  std::map<const Allocation*, bool> is_settings;
  for (const InstructionStats& one : stats) {
    if (!one.is(Space::kGlobal)) continue;
    is_settings.try_emplace(one.allocation, true).first->second &=
        one.is(Operation::kLoad) && one.lowest == one.highest;
  }
  const auto settings =
      std::ranges::count_if(is_settings, [](const auto& entry) { return entry.second; });
  return std::cmp_greater(pointers_to_structs(signature), settings) ? Elements::kStructs
                                                                    : Elements::kUnknown;
}

AccessShape shape_of_stride(const AccessPattern& pattern, const ThreadWalk& walk,
                            std::uint64_t stride, Elements elements) {
  if (pattern.loops_along_run) return AccessShape::kRowPerThread;
  std::set<std::uint64_t> fields;
  for (const auto& access : walk.accesses) fields.insert(access.first % stride);
  std::set<std::pair<std::uint32_t, std::uint32_t>> lines_and_widths;
  for (const InstructionStats* member : pattern.members) {
    lines_and_widths.emplace(member->instruction->location.line, member->instruction->width);
  }
  // Where the next warp takes the element beside this thread's, the stride is a matrix's row.
  const bool has_structs = elements == Elements::kStructs && !pattern.neighbour_warp_adjacent;
  const AccessShape of_fields = elements != Elements::kNumbers   ? AccessShape::kStructFields
                                : pattern.thread_bytes >= stride ? AccessShape::kRowPerThread
                                                                 : AccessShape::kStrided;
  // What one access could hold is no row: a struct without an alignment, or a few neighbours.
  if (stride <= kWidestAccess && pattern.thread_run >= stride) return of_fields;
  // A loop that was unrolled whole is one line that covers the stride.
  const bool covers_stride = fields.size() >= 4 && pattern.thread_run >= stride * 3 / 4;
  if (covers_stride &&
      (stride > kLargestStruct / 4 || (!has_structs && lines_and_widths.size() == 1))) {
    return AccessShape::kRowPerThread;
  }
  // A compiler that gives each thread several elements of a strided view leaves them evenly spaced.
  const std::uint64_t spacing = stride / std::max<std::size_t>(fields.size(), 1);
  const bool is_evenly_spaced =
      fields.size() > 1 && std::ranges::all_of(fields, [&](std::uint64_t field) {
        return (field - *fields.begin()) % spacing == 0;
      });
  // Any two fields may be half a struct apart.
  const bool may_be_fields =
      has_structs || (fields.size() < 4 && pattern.members[0]->instruction->location.has_line());
  if (is_evenly_spaced && !may_be_fields && lines_and_widths.size() == 1)
    return AccessShape::kStrided;
  if (has_structs ? stride <= 4 * kLargestStruct : stride <= kLargestStruct && fields.size() > 1)
    return of_fields;
  return AccessShape::kStrided;
}

bool is_small_table(const InstructionStats& stats, const AddressSample& sample,
                    const Group& group) {
  if (stats.allocation != nullptr && stats.allocation->size <= kSmallTable) return true;
  if (stats.array_bytes > kSmallTable) return false;
  // If most blocks sit the access out, the few samples do not show how far the array reaches.
  std::set<std::uint64_t> blocks;
  for (const auto& entry : group.traces) blocks.insert(entry.first->block);
  return blocks.size() >= std::min(kBlocksThatShowExtent, sample.launch.grid.count());
}

// Each lane walks on from a start that it looked up, as in CSR, and the next lane's start is a
// little further. Gives the mean distance between those, or 0 for any other access.
std::uint64_t ragged_row_bytes(const AddressSample& sample, const Group& group,
                               const InstructionStats& worst) {
  const std::vector<std::int64_t>& steps = worst.example->steps;
  if (worst.index_source == nullptr || steps.empty() || std::ranges::min(steps) < 0 ||
      2 * std::ranges::count(steps, 0) > std::ssize(steps))
    return 0;
  const bool walks = std::ranges::any_of(group.traces, [&](const auto& entry) {
    return longest_run(walk_of(sample, entry.second)) >= kShortestRow * worst.instruction->width;
  });
  return walks ? (worst.example->addresses().back() - worst.example->first) / steps.size() : 0;
}

void classify(AccessPattern& pattern, const AddressSample& sample, const Group& group,
              Elements elements) {
  const InstructionStats& worst = pattern.worst;
  if (pattern.cost.wasted_sectors <= kNegligibleWaste * pattern.cost.sectors ||
      is_small_table(worst, sample, group)) {
    return;
  }
  const bool is_dense = worst.lane_stride == static_cast<std::int64_t>(worst.instruction->width);
  if (is_dense && pattern.cost.runs > kRunsOfMisaligned * pattern.requests) {
    pattern.shape = AccessShape::kMasked;
    return;
  }
  if (pattern.cost.bytes >= 1.5 * kSectorBytes * pattern.cost.runs || is_dense) {
    pattern.shape = AccessShape::kMisaligned;
    return;
  }
  if (const std::uint64_t row = ragged_row_bytes(sample, group, worst); row > 0) {
    pattern.shape = AccessShape::kRowPerThread;
    pattern.ragged_row = pattern.thread_run = pattern.thread_bytes = row;
    pattern.loops_along_run = true;
    return;
  }
  if (worst.lane_stride.value_or(0) == 0 || worst.is_gather) {
    pattern.shape = AccessShape::kScattered;
    return;
  }

  const auto stride = static_cast<std::uint64_t>(std::abs(*worst.lane_stride));
  ThreadWalk fullest;
  std::uint64_t previous_start = 0;
  for (const auto& [warp, traces] : group.traces) {
    ThreadWalk walk = walk_of(sample, traces);
    const std::uint64_t start = walk.accesses.begin()->first;
    if (warp->warp == 1 && start > previous_start && start - previous_start < stride)
      pattern.neighbour_warp_adjacent = true;
    if (warp->warp == 1 && start == previous_start) pattern.neighbour_warp_repeats = true;
    previous_start = start;
    if (walk.accesses.size() > fullest.accesses.size()) fullest = std::move(walk);
  }
  pattern.thread_run = longest_run(fullest);
  for (const auto& [address, width] : fullest.accesses) {
    if (address - fullest.accesses.begin()->first < stride) pattern.thread_bytes += width;
  }
  pattern.loops_along_run = fullest.loop_step != 0 && fullest.loop_step < stride &&
                            fullest.loop_step <= std::max(kSectorBytes, pattern.thread_run);
  pattern.shape = shape_of_stride(pattern, fullest, stride, elements);
}

}  // namespace

std::vector<AccessPattern> access_patterns(const AddressSample& sample,
                                           const std::vector<InstructionStats>& stats,
                                           const std::string& signature) {
  using Key = std::tuple<std::uint64_t, Operation, std::optional<std::int64_t>>;
  std::map<Key, Group> groups;
  std::vector<Group*> group_of(sample.instructions.size());
  for (const InstructionStats& one : stats) {
    if (!one.is(Space::kGlobal)) continue;
    group_of[one.index] = &groups[{one.array_begin, one.instruction->operation, one.lane_stride}];
    group_of[one.index]->members.push_back(&one);
  }
  for (const WarpTrace& warp : sample.warps) {
    for (const InstructionTrace& trace : warp.traces) {
      if (Group* group = group_of[trace.instruction]) group->traces[&warp].push_back(&trace);
    }
  }
  const Elements elements = elements_of(signature, stats);
  std::vector<AccessPattern> patterns;
  for (const auto& [key, group] : groups) {
    AccessPattern pattern{.worst = *group.members[0], .members = group.members};
    bool any_aligned = false;
    for (const InstructionStats* member : group.members) {
      pattern.requests += member->requests;
      pattern.lanes += member->lanes;
      pattern.cost.add(member->global);
      if (member->global.wasted_sectors > pattern.worst.global.wasted_sectors)
        pattern.worst = *member;
      any_aligned = any_aligned || member->global.wasted_sectors == 0;
    }
    classify(pattern, sample, group, elements);
    // A stencil's neighbours cannot be aligned as well as its centre.
    if (pattern.shape == AccessShape::kMisaligned && any_aligned)
      pattern.shape = AccessShape::kCoalesced;
    patterns.push_back(pattern);
  }
  // Arrays that are gone through alike have one fix.
  const auto kind_of = [](const AccessPattern& p) {
    return std::tuple(p.shape, p.worst.instruction->operation, p.worst.lane_stride);
  };
  std::map<decltype(kind_of(patterns[0])), double> wasted;
  for (const AccessPattern& pattern : patterns)
    wasted[kind_of(pattern)] += pattern.cost.wasted_sectors;
  // A gather's order is that in which its indices are read, so the walk through those comes first.
  std::set<const Instruction*> ragged;
  for (const AccessPattern& pattern : patterns) {
    for (const InstructionStats* member : pattern.members) {
      if (pattern.ragged_row > 0) ragged.insert(member->instruction);
    }
  }
  std::ranges::stable_sort(patterns, std::greater(), [&](const AccessPattern& p) {
    return std::tuple(p.is_uncoalesced(), !ragged.contains(p.worst.index_source),
                      wasted[kind_of(p)], p.cost.wasted_sectors);
  });
  return patterns;
}

}  // namespace bwprobe
