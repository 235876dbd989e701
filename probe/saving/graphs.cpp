// A graph's nodes are replayed as plain launches. Counters cannot single out a node, and
// instantiating fixes a kernel's registers before it can be patched.

#include "probe/saving/graphs.h"

#include "probe/saving/transfers.h"

namespace bwprobe::probe {
namespace {

using Change = journal::GraphChange::What;

// Each after those that it depends on, and otherwise as they were added.
std::vector<CUgraphNode> nodes_in_order(CUgraph graph) {
  std::size_t count = 0;
  cuGraphGetNodes(graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) cuGraphGetNodes(graph, nodes.data(), &count);
  cuGraphGetEdges_v2(graph, nullptr, nullptr, nullptr, &count);
  std::vector<CUgraphNode> from(count);
  std::vector<CUgraphNode> to(count);
  std::vector<CUgraphEdgeData> kinds(count);
  if (count > 0) cuGraphGetEdges_v2(graph, from.data(), to.data(), kinds.data(), &count);

  std::unordered_map<CUgraphNode, std::size_t> index_of;
  for (CUgraphNode node : nodes) index_of.emplace(node, index_of.size());
  std::vector<std::size_t> awaited(nodes.size());
  std::vector<std::vector<std::size_t>> followers(nodes.size());
  for (std::size_t i = 0; i < count; ++i)
    ++awaited[followers[index_of.at(from[i])].emplace_back(index_of.at(to[i]))];
  std::set<std::size_t> ready;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (awaited[i] == 0) ready.insert(i);
  }
  std::vector<CUgraphNode> ordered;
  while (!ready.empty()) {
    const std::size_t next = ready.extract(ready.begin()).value();
    ordered.push_back(nodes[next]);
    for (const std::size_t follower : followers[next]) {
      if (--awaited[follower] == 0) ready.insert(follower);
    }
  }
  return ordered;
}

// An empty node for the kinds that a replay does without.
CUgraphNodeParams work_of(CUgraphNode node) {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  cuGraphNodeGetType(node, &type);
  CUgraphNodeParams none{CU_GRAPH_NODE_TYPE_EMPTY};
  const auto ask = [&]<class Parameters>(CUresult (*get)(CUgraphNode, Parameters*)) {
    Parameters parameters{};
    return get(node, &parameters) == CUDA_SUCCESS ? node_of(parameters) : none;
  };
  if (type == CU_GRAPH_NODE_TYPE_KERNEL) return ask(cuGraphKernelNodeGetParams);
  if (type == CU_GRAPH_NODE_TYPE_MEMCPY) return ask(cuGraphMemcpyNodeGetParams);
  if (type == CU_GRAPH_NODE_TYPE_MEMSET) return ask(cuGraphMemsetNodeGetParams);
  if (type == CU_GRAPH_NODE_TYPE_GRAPH) return ask(cuGraphChildGraphNodeGetGraph);
  CUDA_MEM_ALLOC_NODE_PARAMS memory{};
  if (type != CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
      cuGraphMemAllocNodeGetParams(node, &memory) != CUDA_SUCCESS)
    return none;
  CUgraphNodeParams allocation{type};
  std::tie(allocation.alloc.dptr, allocation.alloc.bytesize) =
      std::tie(memory.dptr, memory.bytesize);
  return allocation;
}

std::vector<CUlaunchAttribute> attributes_of_node(CUgraphNode node) {
  CUlaunchAttribute cooperative{CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
  CUlaunchAttribute cluster{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  for (CUlaunchAttribute* one : {&cooperative, &cluster})
    cuGraphKernelNodeGetAttribute(node, one->id, &one->value);
  std::vector<CUlaunchAttribute> all;
  if (cooperative.value.cooperative != 0) all.push_back(cooperative);
  if (const auto& size = cluster.value.clusterDim; size.x * size.y * size.z > 0)
    all.push_back(cluster);
  return all;
}

}  // namespace

CUgraphNodeParams node_of(const CUDA_KERNEL_NODE_PARAMS& kernel) {
  CUgraphNodeParams node{CU_GRAPH_NODE_TYPE_KERNEL};
  static_assert(sizeof node.kernel == sizeof kernel);
  std::memcpy(&node.kernel, &kernel, sizeof kernel);
  return node;
}

CUgraphNodeParams node_of(const CUDA_MEMCPY3D& copy) {
  CUgraphNodeParams node{CU_GRAPH_NODE_TYPE_MEMCPY};
  node.memcpy.copyParams = copy;
  return node;
}

CUgraphNodeParams node_of(const CUDA_MEMSET_NODE_PARAMS& memset) {
  CUgraphNodeParams node{CU_GRAPH_NODE_TYPE_MEMSET};
  node.memset = {memset.dst,         memset.pitch, memset.value,
                 memset.elementSize, memset.width, memset.height};
  return node;
}

CUgraphNodeParams node_of(CUgraph child) {
  CUgraphNodeParams node{CU_GRAPH_NODE_TYPE_GRAPH};
  node.graph.graph = child;
  return node;
}

void GraphNotes::note_node(const journal::Origin& origin, CUgraphNode node,
                           const CUgraphNodeParams& work) {
  if (work.type == CU_GRAPH_NODE_TYPE_KERNEL) {
    const auto& k = work.kernel;
    code_.note_launch({k.func != nullptr ? k.func : reinterpret_cast<CUfunction>(k.kern),
                       {k.gridDimX, k.gridDimY, k.gridDimZ},
                       {k.blockDimX, k.blockDimY, k.blockDimZ},
                       k.sharedMemBytes,
                       nullptr,
                       k.kernelParams,
                       k.extra},
                      attributes_of_node(node), origin, true);
  } else if (work.type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    journal::Copy copy = copy_from(work.memcpy.copyParams);
    copy.origin = origin;
    // It reads pinned memory at each launch, as a kernel would.
    keeper_.memory().note_pointers(
        {reinterpret_cast<const char*>(&copy.from.address), sizeof copy.from.address}, {});
    writer_.append(copy);
  } else if (work.type == CU_GRAPH_NODE_TYPE_MEMSET) {
    journal::Memset memset = memset_from(work.memset);
    memset.origin = origin;
    writer_.append(memset);
  } else if (work.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
    // Its address may be that of an earlier node's, so it is allocated in each launch.
    writer_.append(journal::GraphAllocation{
        origin, {work.alloc.dptr, work.alloc.bytesize, journal::Memory::kDevice, origin.device}});
  } else if (work.type == CU_GRAPH_NODE_TYPE_GRAPH) {
    for (CUgraphNode inner : nodes_in_order(work.graph.graph))
      note_node(origin, inner, work_of(inner));
  }
}

void GraphNotes::note_nodes(CUgraphExec runnable, const std::vector<CUgraphNode>& nodes) {
  journal::Origin origin{0, current_device(), bits_of(runnable)};
  for (CUgraphNode node : nodes) {
    writer_.append(journal::GraphChange{origin.graph, Change::kEmptyNode, origin.node});
    note_node(origin, node, work_of(node));
    ++origin.node;
  }
}

void GraphNotes::note_instantiated(CUgraphExec runnable, CUgraph graph) {
  if (!writer_.append(journal::GraphChange{bits_of(runnable), Change::kNew})) return;
  const std::vector<CUgraphNode> nodes = nodes_in_order(graph);
  note_nodes(runnable, nodes);
  const std::lock_guard lock(mutex_);
  auto& places = places_[runnable] = {};
  for (CUgraphNode node : nodes) places.emplace(node, places.size());
}

// Its nodes are paired with the old ones by their order.
void GraphNotes::note_updated(CUgraphExec runnable, CUgraph graph) {
  if (writer_.is_admitting()) note_nodes(runnable, nodes_in_order(graph));
}

void GraphNotes::note_destroyed(CUgraphExec runnable) {
  writer_.forget_graph(bits_of(runnable));
  const std::lock_guard lock(mutex_);
  places_.erase(runnable);
}

std::optional<journal::Origin> GraphNotes::origin_of(CUgraphExec runnable, CUgraphNode node) {
  const std::uint32_t device = current_device();
  const std::lock_guard lock(mutex_);
  const auto& places = places_[runnable];
  const auto place = places.find(node);
  if (place == places.end() || !writer_.is_admitting()) return std::nullopt;
  return journal::Origin{0, device, bits_of(runnable), place->second};
}

void GraphNotes::note_changed(CUgraphExec runnable, CUgraphNode node,
                              const CUgraphNodeParams& now) {
  const std::optional<journal::Origin> origin = origin_of(runnable, node);
  if (origin &&
      writer_.append(journal::GraphChange{origin->graph, Change::kEmptyNode, origin->node}))
    note_node(*origin, node, now);
}

void GraphNotes::note_enabled(CUgraphExec runnable, CUgraphNode node, bool is_enabled) {
  if (const std::optional<journal::Origin> origin = origin_of(runnable, node))
    writer_.append(journal::GraphChange{
        origin->graph, is_enabled ? Change::kEnableNode : Change::kDisableNode, origin->node});
}

}  // namespace bwprobe::probe
