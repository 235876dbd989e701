#pragma once

#include <filesystem>

#include "capture/capture.h"
#include "capture/files.h"

namespace bwprobe {

inline constexpr std::uint32_t kCaptureVersion = 1;

// Writes the capture and commits the file.
void save_capture(const Capture& capture, OutputFile& file);

// A file that is cut short gives what it still holds, with a loss that says so. Throws InputError
// if it is no capture, is from a newer version, is damaged, or has no kernel left.
Capture load_capture(const std::filesystem::path& path);

// Whether work may be missing from within the timeline, where its absence would pass for idle time.
// A file is written table by table, so a cut one may lack its copies, waits or stacks whole.
bool has_holes(const Capture& capture);

}  // namespace bwprobe
