#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzers/diagnosis.h"
#include "analyzers/timeline/intervals.h"

namespace bwprobe {

// What a drawing of one capture's timeline shows. It does not point into the capture.
struct Chart {
  enum class Kind : std::uint8_t { kRange, kTimer, kMissed, kKernel, kCopy, kHostRuns, kHostWaits };

  // What many slices have in common.
  struct Label {
    Kind kind = Kind::kRange;
    std::string name;
    std::string detail;
    std::string finding;                         // The key of the one that is about it, if any.
    std::pair<std::string, std::string> kernel;  // Its full name and its range.
  };

  struct Slice {
    Time start = 0;
    Time end = 0;
    std::uint32_t label = 0;
    std::uint32_t lane = 0;  // The slices of one lane do not overlap.
  };

  struct Track {
    std::string name;
    std::vector<Slice> slices;  // By start, the longer first.
    bool is_nested = false;     // Of two slices that overlap, one holds the other.
    std::uint32_t lanes = 0;
  };

  // The spans that one figure was, or could have been, made from.
  struct Timer {
    std::uint32_t label = 0;
    std::size_t spans = 0;
    double measured = 0;  // A sum over the spans, as is the next.
    double true_time = 0;
    Interval example;  // The first span that missed work, or else the first.
    // The work that ran after that span, if a finding says that it should have waited.
    std::optional<Interval> missed;
  };

  struct Process {
    std::uint32_t pid = 0;
    std::vector<Track> ranges;   // By thread and domain.
    std::vector<Track> threads;  // The sampled lines.
    std::vector<Timer> timers;
    Track timer_spans{"timers"};
    Track missed_work{"missed by a timer"};
    std::vector<Track> streams;
    std::map<std::string, Time> findings;  // When each first shows, by key.
  };

  Time origin = 0;  // When the program started.
  std::vector<Label> labels;
  std::vector<Process> processes;
};

}  // namespace bwprobe
