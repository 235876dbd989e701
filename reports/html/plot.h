#pragma once

#include <set>

#include "analyzers/chart/chart.h"
#include "reports/html/markup.h"

namespace bwprobe::reports::html {

// Of slices that are drawn as one, the last in this list shows.
enum class Tone : std::uint8_t {
  kHidden,
  kRange,
  kCopy,
  kKernel,
  kFaultyKernel,
  kTimer,
  kFaultyTimer,
  kMissed,
};

// Tracks over a time axis, from the top down. Its size does not grow with the number of slices.
// Across, it is laid out in percent, so that its text keeps its size on a narrow screen.
class Plot {
 public:
  // There is a tone for each label.
  Plot(const std::vector<Chart::Label>& labels, std::vector<Tone> tones, Interval window);

  // Both pass over a track that has nothing in the window.
  void add_track(const Chart::Track& track);
  void add_tracks(const std::vector<Chart::Track>& tracks, std::size_t most);
  // A row of its own, and a band over all the rows below it.
  void add_cover(Interval interval, Tone tone, const std::string& name);

  [[nodiscard]] Markup finish(const std::string& caption) const;

 private:
  // One slice, or neighbours that are too thin to tell apart.
  struct Block {
    Interval extent;
    std::uint32_t label = 0;
    std::size_t slices = 0;
    Time busy = 0;
  };
  struct Cover {
    Interval extent;
    Tone tone;
    int top;
  };

  [[nodiscard]] bool shows(const Chart::Slice& slice) const;
  [[nodiscard]] double percent(Time time) const;
  [[nodiscard]] Markup across(Interval interval) const;
  [[nodiscard]] Markup draw(const Block& block) const;
  [[nodiscard]] Markup axis() const;

  const std::vector<Chart::Label>& labels_;
  std::vector<Tone> tones_;
  Interval window_;
  Markup rows_;
  std::vector<Cover> covers_;
  std::set<Tone> used_;
  std::size_t rows_left_out_ = 0;
  int height_ = 0;
};

}  // namespace bwprobe::reports::html
