#pragma once

#include <filesystem>

#include "capture/capture.h"

namespace bwprobe {

bool gave_work_to_gpu(const Process& process);

// Drops the others, such as shells. If none is left, throws RecordingError with the likeliest
// cause. `spool_directory` is where the run wrote its records.
void keep_processes_with_gpu_work(Capture& capture, const std::filesystem::path& spool_directory);

}  // namespace bwprobe
