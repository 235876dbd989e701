#pragma once

#include "analyzers/step/repeats.h"

// A graph's launch is one call, and its nodes are the work whose bytes are followed.

namespace bwprobe {

// Each kernel, copy and memset of a graph, in the order in which they began. Other work is its own
// one node.
std::vector<Work> nodes_of(const Process& process, const Work& work);

// Whether every step has as many nodes, which run one after another.
bool has_plain_graphs(const Repeats& repeats);

// The same steps, with each graph replaced by its nodes. Only for plain graphs.
Repeats with_nodes(const Repeats& repeats);

}  // namespace bwprobe
