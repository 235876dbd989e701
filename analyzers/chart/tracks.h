#pragma once

#include <tuple>

#include "analyzers/chart/chart.h"
#include "analyzers/scope/scope.h"

// The parts of a process's chart.

namespace bwprobe::charting {

// Keeps each label once.
class Labels {
 public:
  std::uint32_t index_of(Chart::Label label);
  [[nodiscard]] std::vector<Chart::Label> take() { return std::move(labels_); }

 private:
  std::vector<Chart::Label> labels_;
  std::map<std::tuple<Chart::Kind, std::string, std::string, std::string,
                      std::pair<std::string, std::string>>,
           std::uint32_t>
      indexes_;
};

// Sorts the slices, and puts each in the first lane that is free.
void arrange(Chart::Track& track);

// Ranges that were never closed last until `end`.
std::vector<Chart::Track> range_tracks(const Process& process, Time end, Labels& labels);

// One for each sampled thread that was seen in a line of the user's during `shown`.
std::vector<Chart::Track> thread_tracks(const Process& process, Interval shown, Labels& labels);

template <class Item>
using ByProcess = std::map<const Timeline*, std::vector<Item>>;

struct Timed {
  const SpanFacts* facts = nullptr;
  std::string printed;
  const Finding* finding = nullptr;
  bool stopped_early = false;
};

// Those that stopped early and those whose figures were checked; failing both, a few guesses.
ByProcess<Timed> list_timers(const Scope& scope, const Diagnosis& diagnosis);

// Fills in the timers, their spans, the work that they missed and the findings about them.
void add_timers(const std::vector<Timed>& timers, Labels& labels, Chart::Process& chart);

}  // namespace bwprobe::charting
