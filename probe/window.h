#pragma once

#include <array>
#include <atomic>

#include "capture/basics.h"

// Which part of the program's life is recorded. It lies in a file that all its processes, the
// launcher and whoever asks for a window map.

namespace bwprobe {

inline constexpr const char* kWindowFile = "window";
// A process has this file, with its id after the prefix, until all its records of a window are
// written.
inline constexpr const char* kInWindowPrefix = "inside-";
// The range of bwprobe.window(), which marks a window as cudaProfilerStart does.
inline constexpr const char* kMarkedRange = "bwprobe.window";

// The records of all processes, which is five million launches or more.
inline constexpr std::int64_t kMostRecordedBytes = 256 << 20;

struct SharedWindow {
  enum class Phase : std::uint32_t { kClosed, kAwaitsMark, kOpen };

  [[nodiscard]] bool is_open(Time now) const { return phase == Phase::kOpen && now < lease; }

  std::atomic<Phase> phase = Phase::kOpen;
  // Whoever asks for a window renews this until its replays are over. Until then the program's
  // calls wait after the window, and no longer if that process dies.
  std::atomic<Time> lease = INT64_MAX;
  std::array<char, 257> range{};  // Whose start and end are the marks.

  std::atomic<Time> opened_at = 0;       // When the first process began to record.
  std::atomic<bool> has_failed = false;  // A process cannot record, and has written why.
  std::atomic<std::int64_t> recorded_bytes = 0;
  std::atomic<std::uint32_t> known_cuda = 0;  // As Recording has it, for the oldest process.

  // The launcher clears this once it has put the window's timeline into kTimelineFile.
  std::atomic<bool> wants_timeline = false;
  std::atomic<Time> program_start = 0;
  std::atomic<bool> has_program_ended = false;
};

inline constexpr const char* kTimelineFile = "timeline";

}  // namespace bwprobe
