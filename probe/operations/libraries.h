#pragma once

namespace bwprobe::probe {

// Records the libraries with kernels that have been loaded since the last call, and has them report
// their operators.
void note_new_libraries();

// Turns their reports on and off, by the schedule.
void note_launch_for_reports(bool is_new_kernel);
void set_library_reports(bool is_in_window);
bool libraries_report();

}  // namespace bwprobe::probe
