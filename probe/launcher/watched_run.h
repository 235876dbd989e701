#pragma once

#include <functional>

#include "probe/launcher/progress.h"
#include "probe/launcher/record_options.h"
#include "probe/launcher/run_directory.h"

// Running the program with the guest in it.

namespace bwprobe {

// Gives the timeline, whose sites are not symbolized yet. Throws InputError if the program cannot
// be started.
Capture run_and_record(const RunDirectory& directory, const RecordOptions& options,
                       Progress& progress);

// Gives the timeline of each window to whoever asks for it. It returns once the program has ended
// and `is_asked` no longer holds, with a Recording of the whole run.
Recording run_for_windows(const RunDirectory& directory, const RecordOptions& options,
                          Progress& progress, const std::function<bool()>& is_asked);

}  // namespace bwprobe
