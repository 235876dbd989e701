#include "reports/html/plot.h"

#include <array>
#include <cmath>

#include "analyzers/text/units.h"

namespace bwprobe::reports::html {
namespace {

constexpr Time kBins = 150;
constexpr std::size_t kMostLanes = 3;
constexpr std::size_t kLongestName = 80;
constexpr double kThinnestPercent = 0.25;
constexpr double kNarrowestNamedPercent = 6;
constexpr double kMostTicks = 6;
// In pixels.
constexpr int kHeadingHeight = 20;
constexpr int kLaneHeight = 22;
constexpr int kAxisHeight = 24;

struct Look {
  const char* style;
  const char* meaning;
};

Look look_of(Tone tone) {
  constexpr auto kLooks = std::to_array<Look>({{"", ""},
                                               {"range", "NVTX range"},
                                               {"copy", "copy"},
                                               {"kernel", "kernel"},
                                               {"warning", "kernel with a finding (!)"},
                                               {"timer", "timer"},
                                               {"error", "faulty timer (!)"},
                                               {"missed", "work that it missed"}});
  return kLooks.at(static_cast<std::size_t>(tone));
}

// 1, 2 or 5 times a power of ten.
Time tick_step(Time length) {
  const double least = std::max(static_cast<double>(length) / kMostTicks, 1.0);
  const double power = std::pow(10, std::floor(std::log10(least)));
  const double digit = least / power;
  return std::llround(power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10));
}

}  // namespace

Plot::Plot(const std::vector<Chart::Label>& labels, std::vector<Tone> tones, Interval window)
    : labels_(labels),
      tones_(std::move(tones)),
      window_{window.start, std::max(window.end, window.start + 1)} {}

bool Plot::shows(const Chart::Slice& slice) const {
  return slice.end > window_.start && slice.start < window_.end &&
         tones_[slice.label] != Tone::kHidden;
}

double Plot::percent(Time time) const {
  return 100 * static_cast<double>(std::clamp(time, window_.start, window_.end) - window_.start) /
         static_cast<double>(window_.end - window_.start);
}

Markup Plot::across(Interval interval) const {
  const double left = std::min(percent(interval.start), 100 - kThinnestPercent);
  return markup("x='{:.2f}%' width='{:.2f}%'", left,
                std::max(percent(interval.end) - left, kThinnestPercent));
}

Markup Plot::draw(const Block& block) const {
  const Chart::Label& label = labels_[block.label];
  const Tone tone = tones_[block.label];
  const bool is_faulty = tone == Tone::kFaultyKernel || tone == Tone::kFaultyTimer;
  const std::string name = (is_faulty ? "(!) " : "") + label.name.substr(0, kLongestName);
  const auto busy = static_cast<double>(block.busy);
  const double width = percent(block.extent.end) - percent(block.extent.start);
  if (block.slices > 1) {
    const auto length = static_cast<double>(block.extent.end - block.extent.start);
    return markup("<rect class='{}' {} opacity='{:.1f}'><title>{} and {} more: {}</title></rect>\n",
                  look_of(tone).style, across(block.extent),
                  0.4 + 0.6 * busy / std::max(length, 1.0), name, block.slices - 1,
                  format_time(busy));
  }
  Markup box =
      markup("<rect class='{}' {}><title>{}: {} {}</title></rect>\n", look_of(tone).style,
             across(block.extent), name, format_time(busy), label.detail.substr(0, kLongestName));
  if (width < kNarrowestNamedPercent || tone == Tone::kMissed) return box;
  // The inner drawing cuts the name off at the edge of its box.
  return box + markup("<svg {}><text class='name' x='4' y='14'>{}</text></svg>\n",
                      across(block.extent), name);
}

void Plot::add_track(const Chart::Track& track) {
  const Time bin = (window_.end - window_.start) / kBins;
  std::map<std::uint32_t, std::vector<Block>> lanes;
  for (const Chart::Slice& slice : track.slices) {
    if (!shows(slice)) continue;
    std::vector<Block>& blocks = lanes[slice.lane];
    if (blocks.empty() || slice.end - blocks.back().extent.start > bin)
      blocks.push_back({{slice.start, slice.end}, slice.label});
    Block& block = blocks.back();
    block.extent.end = slice.end;
    if (tones_[slice.label] > tones_[block.label]) block.label = slice.label;
    ++block.slices;
    block.busy += slice.end - slice.start;
  }
  if (lanes.empty()) return;
  for (; lanes.size() > kMostLanes; ++rows_left_out_) lanes.erase(std::prev(lanes.end()));
  height_ += kHeadingHeight;
  // A timer's cover is at the left.
  rows_ += markup("<text x='{}%' y='{}' text-anchor='{}'>{}</text>\n", covers_.empty() ? 0 : 99,
                  height_ - 5, covers_.empty() ? "start" : "end", track.name);
  for (const auto& [lane, blocks] : lanes) {
    Markup row;
    for (const Block& block : blocks) {
      used_.insert(tones_[block.label]);
      row += draw(block);
    }
    rows_ += markup("<g transform='translate(0 {})'>\n{}</g>\n", height_, row);
    height_ += kLaneHeight;
  }
}

void Plot::add_tracks(const std::vector<Chart::Track>& tracks, std::size_t most) {
  std::size_t count = 0;
  for (const Chart::Track& track : tracks) {
    if (std::ranges::none_of(track.slices, [&](const auto& slice) { return shows(slice); }))
      continue;
    if (++count <= most) {
      add_track(track);
    } else {
      ++rows_left_out_;
    }
  }
}

void Plot::add_cover(Interval interval, Tone tone, const std::string& name) {
  const bool is_at_end = interval.start > window_.start;
  height_ += kHeadingHeight;
  rows_ += markup("<text class='loud' x='{}%' y='{}' text-anchor='{}'>{}</text>\n",
                  is_at_end ? 100 : 0, height_ - 5, is_at_end ? "end" : "start", name);
  covers_.push_back({interval, tone, height_});
  used_.insert(tone);
  height_ += 4;
}

Markup Plot::axis() const {
  const Time length = window_.end - window_.start;
  const Time step = tick_step(length);
  Markup ticks;
  // A tick near the end would have no room for its text.
  for (Time time = 0; time < length - length / 8; time += step) {
    ticks += markup(
        "<line x1='{0:.2f}%' x2='{0:.2f}%' y2='8'/><text x='{0:.2f}%' y='19'>{1}</text>",
        percent(window_.start + time), time == 0 ? "0" : format_time(static_cast<double>(time)));
  }
  return markup("<g transform='translate(0 {})'><line x2='100%'/>{}</g>\n", height_ + 2, ticks);
}

Markup Plot::finish(const std::string& caption) const {
  Markup covers;
  for (const auto& [extent, tone, top] : covers_) {
    covers += markup("<rect class='cover {}' {} y='{}' style='height:{}px'/>\n",
                     look_of(tone).style, across(extent), top, height_ + 2 - top);
  }
  Markup legend;
  for (const Tone tone : used_) {
    legend +=
        markup("<span><svg aria-hidden='true'><rect class='{}' width='100%'/></svg>{}</span> ",
               look_of(tone).style, look_of(tone).meaning);
  }
  return markup(
      "<figure class='plot'><svg role='img' width='100%' height='{0}'><title>Timeline: "
      "{1}</title>\n"
      "{2}{3}{4}</svg>\n<figcaption><span>{1}</span> {5}</figcaption></figure>\n{6}",
      height_ + kAxisHeight, caption, covers, rows_, axis(), legend,
      left_out(rows_left_out_, 0, "row", "trace"));
}

}  // namespace bwprobe::reports::html
