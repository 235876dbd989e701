#pragma once

#include <string>

#include "capture/numbers.h"
#include "capture/snapshot.h"

// What is asked of the program that runs an edit on a snapshot, and what it saw. Neither is ever
// stored.

namespace bwprobe {

struct Tolerance {
  bool is_given = false;  // Otherwise values must be the same bit for bit.
  NumberType type = NumberType::kF32;
  double relative = 0;
  double absolute = 0;
  BWPROBE_FIELDS(is_given, type, relative, absolute)
};

struct ReplayJob {
  std::string snapshot;
  std::string code;        // A cubin or PTX to run beside the saved kernel; may be empty.
  std::string code_label;  // That file as the user named it.
  std::string entry;
  LaunchShape shape;
  Tolerance tolerance;
  std::uint32_t rounds = 0;  // Of timing.
  Time limit = 0;            // For three launches in a row.
  BWPROBE_FIELDS(snapshot, code, code_label, entry, shape, tolerance, rounds, limit)

  [[nodiscard]] bool changes(const SavedLaunch& launch) const {
    return !code.empty() || !entry.empty() || shape != launch.shape;
  }
};

// The NVTX ranges of the timed launches are one of the first two, around one of the others.
inline constexpr const char* kWarmRange = "warm";
inline constexpr const char* kColdRange = "cold";
inline constexpr const char* kOriginalRange = "original";
inline constexpr const char* kEditedRange = "edited";

struct Mismatch {
  std::uint64_t address = 0;  // In the program.
  std::uint64_t found = 0;    // The value's bits, as are the next.
  std::uint64_t expected = 0;
  BWPROBE_FIELDS(address, found, expected)
};

// From what the launch left in the program, in values of the tolerance's type.
struct Difference {
  std::uint64_t count = 0;      // Beyond the tolerance, as are the next two.
  std::uint64_t stray = 0;      // Where the original writes nothing.
  std::uint64_t unwritten = 0;  // Still as they were before the launch.
  std::uint64_t tolerated = 0;
  Mismatch first;
  Mismatch worst;
  double largest_error = 0;  // Relative; of the tolerated ones if there are no others.
  bool varies = false;       // From one launch to the next.
  BWPROBE_FIELDS(count, stray, unwritten, tolerated, first, worst, largest_error, varies)

  [[nodiscard]] bool is_exact() const { return count == 0 && tolerated == 0; }
};

struct ReplayOutcome {
  enum class Failure : std::uint8_t { kNone, kBadInput, kEditFailed, kCannotReplay };

  Failure failure = Failure::kNone;
  std::string message;
  Difference original;
  Difference edited;
  bool original_is_debug_build = false;
  bool edited_is_debug_build = false;
  BWPROBE_FIELDS(failure, message, original, edited, original_is_debug_build, edited_is_debug_build)
};

}  // namespace bwprobe
