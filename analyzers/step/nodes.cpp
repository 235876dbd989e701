#include "analyzers/step/nodes.h"

#include <map>

namespace bwprobe {
namespace {

bool is_graph(const Work* work) { return work->call->kind == CallKind::kGraphLaunch; }

// A kernel's name and shape, or the bytes of a transfer.
using NodeKind = std::tuple<std::string_view, Dim3, Dim3, std::uint64_t>;

NodeKind kind_of_node(const Process& process, const Work& node) {
  if (node.kernel_count == 0) return {"", {}, {}, node.transfers(process)[0].bytes};
  const KernelShape& shape = process.shapes[node.kernels(process)[0].shape];
  return {shape.name, shape.grid, shape.block, 0};
}

NodeKind kind_of_node(const FollowedWork* seen) {
  const LaunchKey& launch = seen->launch;
  return {launch.name, launch.grid, launch.block, seen->is_transfer() ? seen->written[0].bytes : 0};
}

// They stay as they are if the graph has changed.
std::vector<Work> in_order_of(std::span<const FollowedWork* const> seen, const Process& process,
                              std::vector<Work> nodes) {
  const auto kind = [&](const Work& node) { return kind_of_node(process, node); };
  const auto seen_kind = [](const FollowedWork* one) { return kind_of_node(one); };
  if (std::ranges::equal(nodes, seen, {}, kind, seen_kind)) return nodes;
  std::multimap<NodeKind, const Work*> left;
  for (const Work& node : nodes) left.emplace(kind(node), &node);
  std::vector<Work> ordered;
  for (const FollowedWork* one : seen) {
    const auto first = left.lower_bound(seen_kind(one));
    if (first == left.end() || first->first != seen_kind(one)) return nodes;
    ordered.push_back(*left.extract(first).mapped());
  }
  return ordered;
}

}  // namespace

std::vector<Work> nodes_of(const Process& process, const Work& work) {
  if (!is_graph(&work)) return {work};
  std::vector<Work> nodes;
  const auto add = [&](const auto& record) -> Work& {
    Work& node = nodes.emplace_back(work);
    node.kernel_count = node.transfer_count = 0;
    node.gpu_start = record.start;
    node.gpu_end = record.end();
    return node;
  };
  for (std::uint32_t i = work.first_kernel; i < work.first_kernel + work.kernel_count; ++i) {
    Work& node = add(process.kernels[i]);
    std::tie(node.first_kernel, node.kernel_count) = std::pair(i, 1U);
  }
  for (std::uint32_t i = work.first_transfer; i < work.first_transfer + work.transfer_count; ++i) {
    Work& node = add(process.transfers[i]);
    std::tie(node.first_transfer, node.transfer_count) = std::pair(i, 1U);
  }
  std::ranges::stable_sort(nodes, {}, &Work::gpu_start);
  return nodes;
}

std::size_t count_nodes(const Work& work) {
  return is_graph(&work) ? work.kernel_count + work.transfer_count : 1;
}

bool has_steady_graphs(const Repeats& repeats) {
  for (std::size_t i = repeats.length; i < repeats.work.size(); ++i) {
    if (count_nodes(*repeats.work[i]) != count_nodes(*repeats.work[i - repeats.length]))
      return false;
  }
  return true;
}

Repeats with_nodes(const Repeats& repeats, std::span<const FollowedWork* const> seen) {
  const Process& process = *repeats.timeline().process;
  const auto nodes = std::make_shared<std::deque<Work>>();
  Repeats expanded{repeats.index,    {}, 0, repeats.first_warm, nodes, repeats.steps_in_a_run,
                   repeats.is_uneven};
  for (std::size_t number = 0; number < repeats.count(); ++number) {
    const std::size_t start = expanded.work.size();
    for (const Work* work : repeats.step(number)) {
      if (!is_graph(work)) {
        expanded.work.push_back(work);
        continue;
      }
      const auto order = seen.subspan(expanded.work.size() - start, count_nodes(*work));
      for (const Work& node : in_order_of(order, process, nodes_of(process, *work)))
        expanded.work.push_back(&nodes->emplace_back(node));
    }
  }
  expanded.length = expanded.work.size() / repeats.count();
  return expanded;
}

}  // namespace bwprobe
