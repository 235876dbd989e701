#pragma once

#include <map>
#include <optional>

#include "analyzers/finding.h"
#include "capture/replay.h"

// What a replay adds to the comparison of two kernels.

namespace bwprobe {

// The best first.
enum class Sameness : std::uint8_t { kSame, kUnproved, kDiffers, kFailed };

// One candidate, from the command line to its time.
struct Trial {
  Candidate candidate;
  std::string label;  // What tells it from the others.
  std::map<std::string, std::string> defines;
  std::string compiler_output;  // If it did not compile.
  Check check;
  std::optional<std::size_t> timed_as;  // Its place among those that were timed.

  Sameness sameness = Sameness::kFailed;
  std::string summary;  // Without a full stop.
  std::optional<Gain> gain;
  double spread = 0;
  std::uint32_t registers = 0;
};

struct ReplayVerdict {
  // The right ones first, and of those the fastest. The comparison is with the first, and so is all
  // below.
  std::vector<Trial> trials;
  std::vector<std::string> details;  // Sentences.
  Check original;
  std::vector<SavedBuffer> buffers;
  bool is_cold = false;  // L2 was flushed before each launch.
  double time_in_program = 0;
  std::optional<Gain> step_gain;

  [[nodiscard]] const Trial& best() const { return trials.front(); }
  [[nodiscard]] bool has_same_output() const { return best().sameness == Sameness::kSame; }
};

}  // namespace bwprobe
