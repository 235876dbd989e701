#include "analyzers/step/nodes.h"

#include "analyzers/kernels/kernel_profile.h"

namespace bwprobe {
namespace {

bool is_graph(const Work* work) { return work->call->kind == CallKind::kGraphLaunch; }

std::size_t count_nodes(const Work* work) {
  return is_graph(work) ? work->kernel_count + work->transfer_count : 1;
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

bool has_plain_graphs(const Repeats& repeats) {
  for (std::size_t i = repeats.length; i < repeats.work.size(); ++i) {
    if (count_nodes(repeats.work[i]) != count_nodes(repeats.work[i - repeats.length])) return false;
  }
  // Tracing lets a short node seem to start within the one before it.
  const auto overlap = [](const Work& first, const Work& next) {
    return static_cast<double>(first.gpu_end - next.gpu_start) > kTooShortNs;
  };
  return std::ranges::all_of(repeats.step(repeats.first_warm), [&](const Work* work) {
    const std::vector<Work> nodes = nodes_of(*repeats.timeline().process, *work);
    return std::ranges::adjacent_find(nodes, overlap) == nodes.end();
  });
}

Repeats with_nodes(const Repeats& repeats) {
  const auto nodes = std::make_shared<std::deque<Work>>();
  Repeats expanded{repeats.index, {}, 0, repeats.first_warm, nodes};
  for (const Work* work : repeats.work) {
    if (!is_graph(work)) {
      expanded.work.push_back(work);
      continue;
    }
    for (const Work& node : nodes_of(*repeats.timeline().process, *work))
      expanded.work.push_back(&nodes->emplace_back(node));
  }
  expanded.length = expanded.work.size() / repeats.count();
  return expanded;
}

}  // namespace bwprobe
