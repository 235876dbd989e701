#pragma once

namespace bwprobe::probe {

// Turns CUPTI's activity records, of what ran on the GPU and when, into ours.
void enable_activity();

// Call after the driver has started and before the first context exists.
void enable_migration_activity();

}  // namespace bwprobe::probe
