#pragma once

#include <cuda.h>

#include <vector>

#include "probe/replay/spans.h"

// Memory at the addresses that it had in the program, so that pointers keep working.

namespace bwprobe::replay {

// Gives each of the spans memory, until the process ends. False if something of this process is in
// the way, which on another start will be elsewhere.
bool map_spans(const std::vector<Span>& mapped, CUdevice device);

}  // namespace bwprobe::replay
