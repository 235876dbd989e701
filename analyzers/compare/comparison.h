#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzers/diagnosis.h"

// All that a comparison's report shows. Units are as in diagnosis.h.

namespace bwprobe {

enum class Trend : std::uint8_t { kWithinNoise, kSlower, kFaster, kNotJudged };

// One part of the programs' time: "kernels", "copies", "allocation", "gaps" or "start-up".
struct TimeChange {
  std::string part;
  double before = 0;
  double after = 0;
  Trend trend = Trend::kNotJudged;
};

enum class Pairing : std::uint8_t { kUnpaired, kByName, kByUser, kAsRenamed };

// A kernel's rows on the two sides. One is missing if the kernel was added or removed.
struct KernelChange {
  std::optional<KernelRow> before;
  std::optional<KernelRow> after;
  Pairing pairing = Pairing::kUnpaired;
  Trend trend = Trend::kNotJudged;  // Of one launch's time.

  [[nodiscard]] double time_added() const {
    return (after ? after->total_time : 0) - (before ? before->total_time : 0);
  }
};

enum class Status : std::uint8_t {
  kNew,
  kFixed,
  kUnchanged,
  kNotRechecked,  // It was there before, and the later capture lacks what would show it.
};

struct FindingChange {
  Finding finding;  // From the earlier capture if it is fixed or not rechecked.
  Status status = Status::kUnchanged;

  [[nodiscard]] bool is_from_before() const {
    return status == Status::kFixed || status == Status::kNotRechecked;
  }
};

struct Side {
  std::string label;  // The capture's file name, or the range's name.
  Diagnosis diagnosis;
};

struct Comparison {
  Side before;
  Side after;
  std::string headline;               // One sentence: what changed, and why.
  std::vector<std::string> warnings;  // Sentences on why the two may not be comparable.
  std::vector<TimeChange> time;
  std::vector<KernelChange> kernels;    // The most time moved first.
  std::vector<FindingChange> findings;  // By status, then in rank order.

  [[nodiscard]] const TimeChange& kernel_time() const { return time.front(); }
};

}  // namespace bwprobe
