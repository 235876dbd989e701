#include "analyzers/step/chains.h"

#include <numeric>

#include "analyzers/step/runs.h"

namespace bwprobe {
namespace {

constexpr double kLinkingShare = 0.05;

// The groups of a run's members that read one another's values.
std::map<std::size_t, std::vector<std::size_t>> linked_groups(const Flow& flow,
                                                              const std::vector<std::size_t>& run) {
  std::map<std::size_t, std::size_t> parent;
  const auto root_of = [&](std::size_t place) {
    while (parent[place] != place) place = parent[place] = parent[parent[place]];
    return place;
  };
  for (const std::size_t place : run) {
    parent[place] = place;
    for (const Read* read : flow.nodes[place].reads) {
      const std::optional<std::size_t> writer = read->value->writer;
      if (writer && parent.contains(*writer) && read->extent != nullptr &&
          read->slice.bytes() >=
              kLinkingShare * std::min(flow.nodes[*writer].written, flow.nodes[place].read))
        parent[root_of(*writer)] = root_of(place);
    }
  }
  std::map<std::size_t, std::vector<std::size_t>> groups;
  for (const std::size_t place : run) groups[root_of(place)].push_back(place);
  return groups;
}

// What has to reach memory: all of a result, and of a temporary only what others read.
double bytes_to_keep(const Value& value, const std::vector<std::size_t>& members) {
  const auto is_member = [&](std::size_t place) {
    return std::ranges::binary_search(members, place);
  };
  std::vector<Slice> inside;
  std::vector<Slice> outside;
  for (const Read* read : value.reads)
    (is_member(read->reader) ? inside : outside).push_back(read->slice);
  const double bytes = value.slice.bytes();
  const double temporary = std::min(distinct_bytes(inside), value.overwritten_share() * bytes);
  return std::clamp(bytes - temporary + distinct_bytes(outside), 0.0, bytes);
}

std::vector<const Read*> spared_reads(const Flow& flow, const std::vector<std::size_t>& members) {
  std::vector<const Read*> spared;
  std::map<const Value*, Slice> on_chip;
  for (const std::size_t place : members) {
    for (const Read* read : flow.nodes[place].reads) {
      const auto [entry, is_first] = on_chip.try_emplace(read->value, read->slice);
      Slice& held = entry->second;
      const std::uint64_t middle = std::midpoint(read->slice.start, read->slice.end);
      if (!is_first && held.start <= middle && middle < held.end) spared.push_back(read);
      held = {std::min(held.start, read->slice.start), std::max(held.end, read->slice.end)};
    }
    for (const Value* value : flow.nodes[place].values) on_chip[value] = value->slice;
  }
  return spared;
}

// Then a value is needed by another thread than the one that made it, and no register can pass it
// on.
bool looks_up_what_is_handed_over(const Step& step, const Chain& chain) {
  return std::ranges::any_of(chain.spared_reads, [&](const Read* read) {
    const KernelProfile* kernel = step.work[read->reader].kernel;
    return kernel != nullptr && kernel->library.empty() && read->value->writer &&
           std::ranges::binary_search(chain.members, *read->value->writer) &&
           std::ranges::any_of(kernel->instructions, [&](const InstructionStats& stats) {
             return stats.index_source != nullptr && stats.is(Operation::kLoad) &&
                    stats.lowest >= read->slice.start && stats.lowest < read->slice.end;
           });
  });
}

Chain measure(const Step& step, const std::vector<std::size_t>& members) {
  Chain chain{.members = members, .spared_reads = spared_reads(*step.flow, members)};
  std::vector<Slice> inputs;
  double kept = 0;
  double arithmetic = 0;
  double best = 0;
  for (const std::size_t place : members) {
    const Flow::Node& node = step.flow->nodes[place];
    chain.time += step.work[place].time;
    chain.moved += node.moved();
    // A framework broadcasts a row's result to that row. Other code may use it anywhere.
    const KernelProfile* kernel = step.work[place].kernel;
    const bool is_of_a_framework =
        step.work[place].origin.is_backward ||
        (kernel != nullptr && (kernel->library == "PyTorch" || kernel->library == "CuPy"));
    if (reduces(node) && place != members.back() && !is_of_a_framework) chain.is_certain = false;
    best = std::max(best, node.moved() / std::max(step.work[place].time - step.ceilings().ramp_ns(),
                                                  step.ceilings().ramp_ns()));
    if (kernel != nullptr)
      arithmetic +=
          kernel->costs.most_of({Resource::kFloat, Resource::kDouble, Resource::kSpecialFunction});
    for (const Read* read : node.reads) {
      const std::optional<std::size_t> writer = read->value->writer;
      if (read->extent != nullptr && !(writer && std::ranges::binary_search(members, *writer)))
        inputs.push_back(read->slice);
    }
    for (const Value* value : node.values) kept += bytes_to_keep(*value, members);
  }
  chain.needed = std::min(distinct_bytes(inputs) + kept, chain.moved);
  // Whoever wrote the best of these kernels does as well again; and small tensors outrun DRAM.
  const double bandwidth =
      std::max(std::min(best, step.ceilings().dram(kept / std::max(chain.needed, 1.0))),
               chain.moved / std::max(chain.time, 1.0));
  chain.fused_time = std::min(
      std::max(chain.needed / bandwidth + step.ceilings().ramp_ns(), arithmetic), chain.time);
  return chain;
}

}  // namespace

std::vector<Chain> find_chains(const Step& step, const std::set<const Work*>& taken) {
  std::vector<Chain> chains;
  for (const std::vector<std::size_t>& run : find_runs(step, taken)) {
    for (const auto& [root, members] : linked_groups(*step.flow, run)) {
      if (members.size() < 2) continue;
      Chain chain = measure(step, members);
      if (chain.fused_time > 0 && chain.moved >= kWorthwhile * chain.needed &&
          chain.time >= kWorthwhile * chain.fused_time &&
          !looks_up_what_is_handed_over(step, chain))
        chains.push_back(std::move(chain));
    }
  }
  return chains;
}

}  // namespace bwprobe
