#pragma once

namespace bwprobe::probe {

// Turns CUPTI's activity records, of what ran on the GPU and when, into ours.
void enable_activity();

// At first kernels are timed one at a time. concurrency.h says when each way is better.
void time_kernels(bool one_at_a_time);

// Call after the driver has started and before the first context exists.
void enable_migration_activity();

}  // namespace bwprobe::probe
