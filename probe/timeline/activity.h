#pragma once

namespace bwprobe::probe {

// Turns CUPTI's activity records, of what ran on the GPU and when, into ours.
void enable_activity();

// Kernels are timed one at a time at first, which is exact. Timing them side by side adds code to
// each block, and up to 12% to a kernel of short blocks, so it waits until they could overlap.
void allow_concurrent_kernels();

// Call after the driver has started and before the first context exists.
void enable_migration_activity();

}  // namespace bwprobe::probe
