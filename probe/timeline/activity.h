#pragma once

#include <map>
#include <string>

#include "capture/basics.h"

namespace bwprobe::probe {

// Turns CUPTI's activity records, of what ran on the GPU and when, into ours.
void prepare_activity();
void set_activity(bool is_on);
// It is the time of day, which may be set at any moment.
void follow_cuptis_clock();

// CUPTI 13.0 before its first update can deadlock when it stops timing kernels side by side, and
// crash in a flush, while the program makes calls.
bool has_fragile_cupti();

// At first kernels are timed one at a time. concurrency.h says when each way is better.
void time_kernels(bool one_at_a_time);

// Its copies are ours.
void leave_out_stream(std::uint32_t id);

// By mangled name, as far as their records have come.
std::map<std::string, Time, std::less<>> kernel_times();

// Call after the driver has started and before the first context exists.
void enable_migration_activity();
// Some systems refuse that.
bool sees_migrations();

}  // namespace bwprobe::probe
