#pragma once

#include "analyzers/rules/program.h"

// How each framework is rid of many small launches, and how far.

namespace bwprobe::rules {

// Empty if the program uses none that has a way of its own.
std::string fix_in_framework(const Program& program, const HotRegion& region);

// Whether an operator waits to learn the size of its result, as unique() does. No graph can hold
// it.
bool has_sizes_from_data(const Program& program, const HotRegion& region);

// If backward makes most of the launches: the forward line that causes most of all.
std::optional<Location> line_behind_backward(const Program& program, const HotRegion& region);

// `by_graph` is what one graph of all the region's launches would save.
double time_saved_by_framework(const Program& program, const HotRegion& region, double by_graph);

}  // namespace bwprobe::rules
