#include "analyzers/kernels/instruction_stats.h"

#include <algorithm>
#include <map>
#include <set>

namespace bwprobe {
namespace {

// The first and the last of a kind are often special, and stand only for themselves.
double weight_of(std::uint64_t index, std::uint64_t count, const std::set<std::uint64_t>& sampled) {
  const auto is_edge = [&](std::uint64_t i) { return i == 0 || i + 1 == count; };
  const auto edges =
      static_cast<double>(sampled.count(0) + (count > 1 ? sampled.count(count - 1) : 0));
  const double inner = static_cast<double>(sampled.size()) - edges;
  if (inner == 0) return static_cast<double>(count) / edges;
  return is_edge(index) ? 1 : (static_cast<double>(count) - edges) / inner;
}

// How many of the launch's warps each sampled one stands for.
std::vector<double> warp_weights(const AddressSample& sample) {
  std::set<std::uint64_t> blocks;
  std::set<std::uint64_t> warps;
  for (const WarpTrace& warp : sample.warps) {
    blocks.insert(warp.block);
    warps.insert(warp.warp);
  }
  const std::uint64_t warps_per_block = (sample.launch.block.count() + kWarpSize - 1) / kWarpSize;
  std::vector<double> weights;
  for (const WarpTrace& warp : sample.warps) {
    weights.push_back(weight_of(warp.block, sample.launch.grid.count(), blocks) *
                      weight_of(warp.warp, warps_per_block, warps));
  }
  return weights;
}

using StrideVotes = std::map<std::int64_t, int>;

// Across lanes that sit a branch out, the stride is the distance over their number.
void add_votes(const Request& request, StrideVotes& votes) {
  std::uint32_t rest = request.lanes;
  for (const std::int64_t step : request.steps) {
    const int lane = std::countr_zero(rest);
    rest &= rest - 1;
    const int apart = std::countr_zero(rest) - lane;
    ++votes[step % apart == 0 ? step / apart : step];
  }
}

// A few strides that explain nearly all neighbours are a pattern, such as a narrow block's rows.
std::optional<std::int64_t> usual_stride(const StrideVotes& votes) {
  std::vector<std::pair<int, std::int64_t>> ranked;
  int total = 0;
  for (const auto& [stride, count] : votes) {
    ranked.emplace_back(count, stride);
    total += count;
  }
  std::ranges::sort(ranked, std::greater());
  if (ranked.empty()) return std::nullopt;
  if (ranked[0].first >= 0.9 * total) return ranked[0].second;
  ranked.resize(std::min<std::size_t>(ranked.size(), 3));
  int explained = 0;
  std::int64_t widest = 0;
  for (const auto& [count, stride] : ranked) {
    explained += count;
    if (count >= 0.08 * total && std::abs(stride) > std::abs(widest)) widest = stride;
  }
  return explained >= 0.9 * total ? std::optional(widest) : std::nullopt;
}

void add_request(InstructionStats& stats, const Request& request, double weight, double& worst) {
  const std::uint32_t width = stats.instruction->width;
  double badness = 0;
  if (stats.is(Space::kShared)) {
    const SharedCost cost = shared_cost(request, width);
    stats.shared.wavefronts += weight * cost.wavefronts;
    stats.shared.conflicts += weight * cost.conflicts;
    badness = cost.conflicts;
  } else if (stats.is(Space::kGlobal)) {
    const GlobalCost cost = global_cost(request, width);
    stats.global.add(cost, weight);
    badness = cost.wasted_sectors;
  }
  if (stats.example == nullptr || badness > worst) {
    stats.example = &request;
    worst = badness;
  }
  for (const std::uint64_t address : request.addresses()) {
    stats.lowest = std::min(stats.lowest, address);
    stats.highest = std::max(stats.highest, address);
  }
}

void find_arrays(std::vector<InstructionStats>& all) {
  std::vector<InstructionStats*> global;
  for (InstructionStats& stats : all) {
    if (stats.is(Space::kGlobal)) global.push_back(&stats);
  }
  std::ranges::sort(global, {}, [](const InstructionStats* stats) {
    return std::pair(stats->allocation, stats->lowest);
  });
  for (auto first = global.begin(); first != global.end();) {
    const std::uint64_t begin = (*first)->lowest;
    const Allocation* allocation = (*first)->allocation;
    std::uint64_t end = begin;
    auto last = first;
    do {
      end = std::max(end, (*last)->highest + (*last)->instruction->width);
    } while (++last != global.end() && (*last)->allocation == allocation && (*last)->lowest < end);
    for (; first != last; ++first) {
      (*first)->array_begin = begin;
      (*first)->array_bytes = end - begin;
    }
  }
}

void find_indices(const std::vector<Op>& ops, std::vector<InstructionStats>& all) {
  std::map<std::uint64_t, const InstructionStats*> by_op;
  for (const InstructionStats& stats : all) by_op[stats.instruction->offset / kOpBytes] = &stats;
  for (InstructionStats& stats : all) {
    const std::uint64_t op = stats.instruction->offset / kOpBytes;
    if (op >= ops.size() || ops[op].address_source == 0) continue;
    const auto source = by_op.find(op + ops[op].address_source);
    if (source == by_op.end()) continue;
    const InstructionStats& index = *source->second;
    // One value that all threads load, such as a width, only scales a regular access.
    if (index.is(Space::kGlobal) && index.lowest == index.highest && stats.lane_stride) continue;
    stats.index_source = index.instruction;
    stats.is_gather = 2 * index.requests >= stats.requests && index.lane_stride != 0;
  }
}

}  // namespace

std::vector<InstructionStats> instruction_stats(const AddressSample& sample) {
  const std::size_t count = sample.instructions.size();
  std::vector<InstructionStats> all(count);
  std::vector<StrideVotes> votes(count);
  std::vector<double> worst(count);
  const std::vector<double> weights = warp_weights(sample);
  for (std::size_t w = 0; w < sample.warps.size(); ++w) {
    for (const InstructionTrace& trace : sample.warps[w].traces) {
      InstructionStats& stats = all[trace.instruction];
      stats.instruction = &sample.instructions[trace.instruction];
      stats.index = trace.instruction;
      stats.requests += weights[w] * static_cast<double>(trace.executions);
      stats.lanes += weights[w] * static_cast<double>(trace.active_lanes);
      // The last request stands for itself, and the first few for all the rest.
      const std::size_t early = trace.requests.size() - 1;
      for (const Request& request : trace.requests) {
        const double stands_for =
            &request == &trace.requests.back()
                ? 1
                : static_cast<double>(trace.executions - 1) / static_cast<double>(early);
        add_request(stats, request, weights[w] * stands_for, worst[trace.instruction]);
        add_votes(request, votes[trace.instruction]);
      }
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    all[i].lane_stride = usual_stride(votes[i]);
    if (all[i].example != nullptr && all[i].is(Space::kGlobal))
      all[i].allocation = allocation_at(sample, all[i].example->first);
  }
  std::erase_if(all, [](const InstructionStats& stats) {
    return stats.example == nullptr || stats.requests <= 0;
  });
  find_arrays(all);
  find_indices(sample.outline, all);
  return all;
}

WarpPicture picture_of(const InstructionStats& stats) {
  const GlobalCost cost = global_cost(*stats.example, stats.instruction->width);
  const std::uint64_t base =
      std::ranges::min(stats.example->addresses()) / kSectorBytes * kSectorBytes;
  WarpPicture picture{.width = stats.instruction->width,
                      .used_bytes_per_sector = cost.bytes / cost.sectors};
  for (const auto& [lane, address] : stats.example->lane_addresses())
    picture.lanes.push_back({lane, address - base});
  return picture;
}

const Allocation* allocation_at(const AddressSample& sample, std::uint64_t address) {
  const auto next = std::ranges::upper_bound(sample.allocations, address, {}, &Allocation::address);
  return next != sample.allocations.begin() && address < std::prev(next)->end() ? &*std::prev(next)
                                                                                : nullptr;
}

const InstructionTrace* trace_of(const WarpTrace& warp, std::uint32_t instruction) {
  const auto found = std::ranges::find(warp.traces, instruction, &InstructionTrace::instruction);
  return found == warp.traces.end() ? nullptr : &*found;
}

}  // namespace bwprobe
