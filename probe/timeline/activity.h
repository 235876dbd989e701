#pragma once

#include <map>
#include <string>

#include "capture/basics.h"

namespace bwprobe::probe {

// Turns CUPTI's activity records, of what ran on the GPU and when, into ours.
void enable_activity();

// At first kernels are timed one at a time. concurrency.h says when each way is better.
void time_kernels(bool one_at_a_time);

// Its copies are ours.
void leave_out_stream(std::uint32_t id);

// By mangled name, as far as their records have come.
std::map<std::string, Time, std::less<>> kernel_times();

// Call after the driver has started and before the first context exists.
void enable_migration_activity();

}  // namespace bwprobe::probe
