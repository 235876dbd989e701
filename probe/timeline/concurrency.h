#pragma once

#include <cupti.h>

#include <cstdint>

// Picks how CUPTI times kernels. One at a time adds 3 us to each, and keeps them from overlapping.
// Side by side adds code to each block: up to 12% on a large kernel of short blocks. So large
// launches are timed one at a time, until there is a sign that kernels could overlap.

namespace bwprobe::probe {

// Calls that create or destroy streams, or build a graph.
bool hints_at_concurrency(CUpti_CallbackId id);
void note_concurrency_hint(CUpti_CallbackId id);

void note_allocation(std::uint64_t bytes);
void note_launch(std::uint64_t threads, bool may_start_early);
void note_work(CUstream stream);
void note_idle(CUstream stream);  // Null for all streams.

bool uses_graphs();

}  // namespace bwprobe::probe
