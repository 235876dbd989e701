#pragma once

#include <cuda.h>

#include <vector>

#include "probe/replay/spans.h"

// Memory at the addresses that it had in the program, so that pointers keep working.

namespace bwprobe::replay {

// For before CUDA starts, so that it puts nothing there. False if something of this process is in
// the way, which on another start will be elsewhere.
bool set_aside(const std::vector<Span>& mapped);

// Gives each of the spans memory, until the process ends. False as above.
bool map_spans(const std::vector<Span>& mapped, CUdevice device);

}  // namespace bwprobe::replay
