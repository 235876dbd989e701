#pragma once

#include "probe/saving/code.h"

namespace bwprobe::probe {

// Notes what each executable graph does, as it is made and changed.
class GraphNotes {
 public:
  GraphNotes(JournalWriter& writer, Keeper& keeper, CodeNotes& code)
      : writer_(writer), keeper_(keeper), code_(code) {}

  void note_instantiated(CUgraphExec runnable, CUgraph graph);
  void note_updated(CUgraphExec runnable, CUgraph graph);
  void note_destroyed(CUgraphExec runnable);
  // `node` is of the graph that was instantiated.
  void note_changed(CUgraphExec runnable, CUgraphNode node, const CUgraphNodeParams& now);
  void note_enabled(CUgraphExec runnable, CUgraphNode node, bool is_enabled);

 private:
  [[nodiscard]] std::optional<journal::Origin> origin_of(CUgraphExec runnable, CUgraphNode node);
  void note_nodes(CUgraphExec runnable, const std::vector<CUgraphNode>& nodes);
  void note_node(const journal::Origin& origin, CUgraphNode node, const CUgraphNodeParams& work);

  JournalWriter& writer_;
  Keeper& keeper_;
  CodeNotes& code_;
  std::mutex mutex_;
  std::map<CUgraphExec, std::unordered_map<CUgraphNode, std::uint32_t>> places_;
};

// The forms that the driver has of a node's parameters, as its general one.
CUgraphNodeParams node_of(const CUDA_KERNEL_NODE_PARAMS& kernel);
CUgraphNodeParams node_of(const CUDA_MEMCPY3D& copy);
CUgraphNodeParams node_of(const CUDA_MEMSET_NODE_PARAMS& memset);
CUgraphNodeParams node_of(CUgraph child);

}  // namespace bwprobe::probe
