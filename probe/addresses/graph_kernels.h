#pragma once

#include <map>
#include <vector>

#include "probe/cuda/arguments.h"

namespace bwprobe::probe {

// The kernels of a graph, as it is instantiated.
struct GraphKernels {
  explicit GraphKernels(CUgraph graph) { add(graph); }

  std::vector<CUfunction> functions;
  // For each kind of launch, the words of each one's arguments, in the order of the nodes.
  std::map<LaunchKey, std::vector<std::vector<std::uint64_t>>> words;

 private:
  void add(CUgraph graph) {
    std::size_t count = 0;
    cuGraphGetNodes(graph, nullptr, &count);
    std::vector<CUgraphNode> nodes(count);
    cuGraphGetNodes(graph, nodes.data(), &count);
    for (CUgraphNode node : nodes) {
      CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
      cuGraphNodeGetType(node, &type);
      CUDA_KERNEL_NODE_PARAMS kernel{};
      CUgraph child = nullptr;
      if (type == CU_GRAPH_NODE_TYPE_KERNEL &&
          cuGraphKernelNodeGetParams(node, &kernel) == CUDA_SUCCESS) {
        add(kernel);
      } else if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
                 cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS) {
        add(child);
      }
    }
  }

  void add(const CUDA_KERNEL_NODE_PARAMS& node) {
    const Launch launch{
        .function = node.func != nullptr ? node.func : reinterpret_cast<CUfunction>(node.kern),
        .grid = {node.gridDimX, node.gridDimY, node.gridDimZ},
        .block = {node.blockDimX, node.blockDimY, node.blockDimZ},
        .parameters = node.kernelParams,
        .extra = node.extra};
    functions.push_back(launch.function);
    words[{name_of(launch.function), launch.grid, launch.block, 0, true}].push_back(
        words_of(launch));
  }
};

}  // namespace bwprobe::probe
