#pragma once

#include "analyzers/step/repeats.h"

// A graph's launch is one call, and its nodes are the work whose bytes are followed.

namespace bwprobe {

// Each kernel, copy and memset of a graph, in the order in which they began. Other work is its own
// one node.
std::vector<Work> nodes_of(const Process& process, const Work& work);

std::size_t count_nodes(const Work& work);

// Whether every step has as many nodes.
bool has_steady_graphs(const Repeats& repeats);

// The same steps, with each graph replaced by its nodes. Branches start in another order from one
// launch to the next, so all are put in the order in which the first warm step was `seen`.
Repeats with_nodes(const Repeats& repeats, std::span<const FollowedWork* const> seen);

}  // namespace bwprobe
