#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "capture/snapshot.h"

namespace bwprobe {

enum class Severity : std::uint8_t {
  kNote,     // True, but little to gain.
  kWarning,  // Fixing it should gain 15% or more on something that matters.
  kError,    // A number is false, or the program is wrong.
};

constexpr const char* name_of(Severity severity) {
  return severity == Severity::kError     ? "error"
         : severity == Severity::kWarning ? "warning"
                                          : "note";
}

// What the lanes of one warp touched with one instruction.
struct WarpPicture {
  struct Lane {
    std::uint32_t lane;
    std::uint64_t offset;  // From the start of the 32-byte sector that holds the lowest address.

    bool operator==(const Lane&) const = default;
  };
  std::vector<Lane> lanes;
  std::uint32_t width = 0;
  double used_bytes_per_sector = 0;

  bool operator==(const WarpPicture&) const = default;
};

// Nanoseconds.
struct Gain {
  // A region is the timed or looping part of the program.
  enum class Of : std::uint8_t { kRegion, kLaunch, kStep };

  double before = 0;
  double after = 0;
  Of of = Of::kRegion;

  [[nodiscard]] double factor() const { return before / after; }
};

// What came of replaying a finding's launch in other shapes.
struct Verification {
  enum class Result : std::uint8_t { kMeasured, kNeedsEdit, kNotTried };

  Result result = Result::kNotTried;
  std::string text;   // A sentence.
  LaunchShape shape;  // If it was measured: the best with the same output, and its gain.
  Gain gain;
};

struct Finding {
  std::string id;
  Severity severity = Severity::kWarning;
  bool is_certain = true;  // Otherwise it is likely, and the evidence says what is missing.
  std::string title;
  std::optional<std::string> kernel;
  bool is_in_kernel = false;  // It is about how that runs, whatever the host does around it.
  std::string operation;      // The kernel's, such as "mul".
  std::string range;
  std::string module;  // The class in a Python model, where one line of the user's runs them all.
  std::optional<Location> location;
  std::vector<std::string> evidence;  // Whole sentences; the first says what is wrong.
  std::optional<WarpPicture> picture;
  std::string fix;
  std::optional<Gain> gain;
  std::optional<Gain> step_gain;  // The same for one whole step, if it is about the step.
  double time_saved = 0;          // Nanoseconds, over the whole program.
  // The figures behind the evidence, for scripts. Each key ends in its unit.
  std::map<std::string, double> measurements;
  // Set if a replay can check an edit of its kernel: the file to edit, or "" if that is unknown.
  std::optional<std::string> file_to_edit;
  std::string snapshot;  // The file in which its launch was kept, if it was.
  std::optional<Verification> verification;
  bool is_ignored = false;  // The user has accepted it.
  std::string ignore_reason;
};

// The findings that only a comparison can have.
inline constexpr const char* kMoreSectors = "more-sectors-per-request";
inline constexpr const char* kMoreBytes = "more-bytes-moved";

// Names a finding in a way that survives merging diagnoses.
std::string key_of(const Finding& finding);

}  // namespace bwprobe
