#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analyzers/diagnosis.h"

// All that a comparison's report shows. Units are as in diagnosis.h.

namespace bwprobe {

enum class Trend : std::uint8_t { kWithinNoise, kSlower, kFaster, kNotJudged };

constexpr bool has_moved(Trend trend) { return trend == Trend::kSlower || trend == Trend::kFaster; }

constexpr Trend trend_of(double before, double after, double noise) {
  return after > before + noise   ? Trend::kSlower
         : after < before - noise ? Trend::kFaster
                                  : Trend::kWithinNoise;
}

// One part of the programs' time: "kernels", "copies", "allocation", "gaps" or "start-up".
struct TimeChange {
  std::string part;
  double before = 0;
  double after = 0;
  Trend trend = Trend::kNotJudged;
};

// The figures of a step, or of all its repeats.
struct StepFigures {
  double time = 0;
  double gpu_time = 0;  // Of its kernels, copies and memsets.
  std::optional<double> bytes;
  bool has_unseen_bytes = false;
  std::uint64_t calls = 0;
  double untimed_time = 0;  // Of `gpu_time`: what `time` leaves out, as the program's timer does.
};

// The work of one module, forward and backward, or of one line. A side is missing if it has none.
struct PartChange {
  std::string name;
  std::optional<StepFigures> before;
  std::optional<StepFigures> after;

  [[nodiscard]] double time_added() const {
    return (after ? after->gpu_time : 0) - (before ? before->gpu_time : 0);
  }
};

struct StepChange {
  // The two sides cut their work into steps differently, so the figures are of all the repeats.
  bool is_of_whole_loop = false;
  StepFigures before;
  StepFigures after;
  Trend trend = Trend::kNotJudged;
  Trend gpu_trend = Trend::kNotJudged;
  std::vector<PartChange> parts;  // The most time moved first.

  [[nodiscard]] const char* noun() const { return is_of_whole_loop ? "loop" : "step"; }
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
  kNotRechecked,  // It is in one capture, and the other lacks what would show it.
};

struct FindingChange {
  Finding finding;
  Status status = Status::kUnchanged;
  bool lacks_baseline = false;  // It is the earlier capture that could not show it.

  [[nodiscard]] bool is_from_before() const {
    return status == Status::kFixed || (status == Status::kNotRechecked && !lacks_baseline);
  }
};

struct Side {
  std::string label;  // The capture's file name, or the range's name.
  Diagnosis diagnosis;
};

struct ReplayVerdict;

struct Comparison {
  Side before;
  Side after;
  std::string headline;               // What changed, and why.
  std::vector<std::string> warnings;  // Sentences on why the two may not be comparable.
  std::string why_unjudged;           // If set, nothing is called fixed, and no total is judged.
  std::optional<StepChange> step;
  // In its place: the steady running of both, if that holds about the same kernel time.
  std::optional<TimeChange> steady;
  std::shared_ptr<const ReplayVerdict> replay;
  std::vector<TimeChange> time;         // Empty for a replay.
  std::vector<KernelChange> kernels;    // The most time moved first.
  std::vector<FindingChange> findings;  // By status, then in rank order.

  // Whether the program made the same calls, and timed the same ones.
  [[nodiscard]] bool has_same_calls() const {
    const auto untimed = [](const Side& side) {
      return side.diagnosis.step ? side.diagnosis.step->untimed_calls : 0;
    };
    return before.diagnosis.work == after.diagnosis.work && untimed(before) == untimed(after);
  }
  [[nodiscard]] const TimeChange& kernel_time() const { return time.front(); }
  [[nodiscard]] const TimeChange& copy_time() const { return time.at(1); }
};

}  // namespace bwprobe
