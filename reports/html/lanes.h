#pragma once

#include <functional>

#include "analyzers/chart/chart.h"

// Turns any number of slices into a bounded number of bars.

namespace bwprobe::reports::html {

// By start. Neighbours overlap by a little at most.
using Lane = std::vector<const Chart::Slice*>;

struct Lanes {
  std::vector<Lane> lanes;
  bool lacks_some = false;
};

// The GPU's clock lets a stream's work overlap slightly, which is no reason for another lane.
Lanes lanes_of(const Chart::Track& track, std::size_t most,
               const std::function<bool(const Chart::Slice&)>& shows);

// One slice or, of neighbours that are too thin to tell apart, all those of one kind.
struct Bar {
  Interval extent;          // Of all those neighbours, whatever their kinds.
  std::uint32_t label = 0;  // The one with most time.
  std::size_t slices = 0;
  Time busy = 0;
};

// Neighbours within `bin` are merged. `kind_of` is given a label.
std::vector<Bar> bars_of(const Lane& lane, Time bin,
                         const std::function<int(std::uint32_t)>& kind_of);

}  // namespace bwprobe::reports::html
