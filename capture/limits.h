#pragma once

#include "capture/capture.h"

// Bounds on whatever a diagnosis repeats or walks again and again, so that its cost stays linear in
// the size of the capture. docs/file-formats.md states those that a user may meet.

namespace bwprobe::limits {

inline constexpr std::size_t kOutputLineBytes = 1024;
inline constexpr std::size_t kRangeNameBytes = 256;
inline constexpr std::size_t kKernelNameBytes = 16 << 10;
inline constexpr std::size_t kTextBytes = 4096;
inline constexpr std::size_t kFrames = 32;
inline constexpr std::size_t kOpDepth = 32;  // Of operators that call one another.
inline constexpr std::size_t kOperands = 2048;
inline constexpr std::size_t kRank = 16;

inline constexpr std::size_t kProcesses = 4096;
inline constexpr std::size_t kDevices = 64;  // Of a process; and their models, of a capture.
inline constexpr std::size_t kCeilingPoints = 1024;
inline constexpr std::size_t kMetrics = 256;
inline constexpr std::size_t kCountedLines = 256;  // Of one sample.
inline constexpr std::size_t kFollowedWork = 128 << 10;
inline constexpr std::size_t kExtents = 256;  // Read, and written, by one launch; and its pointers.
inline constexpr std::size_t kLosses = 4096;

// Cuts texts and call stacks short, and drops the records beyond a limit. Gives how many.
std::size_t enforce(Capture& capture);

}  // namespace bwprobe::limits
