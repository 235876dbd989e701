#include "reports/html/byte_flow.h"

#include <array>
#include <map>
#include <utility>

#include "text/units.h"

namespace bwprobe::reports::html {
namespace {

constexpr std::size_t kMostRows = 10;
constexpr std::size_t kLongestName = 24;
constexpr double kShareWorthABand = 0.002;
// In pixels.
constexpr double kAllBands = 220;
constexpr double kLabelHeight = 24;

// Each side lists what came before the step, then the rows as they first run, then the rest.
enum class Kind : std::uint8_t { kEarlier, kRow, kOtherRows, kUnread };
using Place = std::pair<Kind, std::size_t>;

struct Bytes {
  double all = 0;
  double avoidable = 0;
};

struct End {
  std::string name;
  double bytes = 0;
  double top = 0;
  double filled = 0;  // Pixels that have their bands.
};
using Side = std::map<Place, End>;

// Those that hand on most bytes.
std::set<std::size_t> rows_to_name(const StepAccount& step) {
  std::set<std::size_t> rows;
  for (const Handover& handover : step.handovers) {
    for (const std::optional<std::size_t>& row : {handover.from, handover.to}) {
      if (row && rows.size() < kMostRows) rows.insert(*row);
    }
  }
  return rows;
}

// Gives its height.
double lay_out(Side& side, double scale) {
  double height = kLabelHeight;
  for (auto& [place, end] : side) {
    end.top = height + kLabelHeight;
    height = end.top + scale * end.bytes;
  }
  return height;
}

Markup draw(const Side& side, bool is_left, double scale) {
  const char* x = is_left ? "0" : "100%";
  const char* anchor = is_left ? "start" : "end";
  Markup drawing = markup("<text class='heading' x='{}' y='14' text-anchor='{}'>{}</text>\n", x,
                          anchor, is_left ? "Written by" : "Read by");
  for (const auto& [place, end] : side) {
    drawing += markup(
        "<line x1='{0}' x2='{0}' y1='{1:.1f}' y2='{2:.1f}'/><text x='{0}' y='{3:.1f}' "
        "text-anchor='{4}'>{5}{6}</text>\n",
        x, end.top, end.top + std::max(scale * end.bytes, 1.0), end.top - 5, anchor,
        cut_to(kLongestName, end.name), is_left ? "" : ": " + format_bytes(end.bytes));
  }
  return drawing;
}

// Across, the bands' drawing is 100 wide.
Markup band(End& from, End& to, double bytes, double scale, bool is_avoidable) {
  const double thickness = scale * bytes;
  const double left = from.top + std::exchange(from.filled, from.filled + thickness);
  const double right = to.top + std::exchange(to.filled, to.filled + thickness);
  if (bytes < 1) return {};
  return markup(
      "<path class='{0}' d='M0 {1:.1f}C50 {1:.1f} 50 {2:.1f} 100 {2:.1f}V{3:.1f}C50 {3:.1f} 50 "
      "{4:.1f} 0 {4:.1f}z'>"
      "<title>{5} to {6}: {7}{8}</title></path>\n",
      is_avoidable ? "avoidable" : "needed", left, right, right + thickness, left + thickness,
      from.name, to.name, format_bytes(bytes), is_avoidable ? ", avoidable" : "");
}

}  // namespace

Markup byte_flow(const StepAccount& step, const Recording& recording) {
  const std::set<std::size_t> named = rows_to_name(step);
  const auto add = [&](Side& side, std::optional<std::size_t> row, Kind if_none, double bytes) {
    const Place place = !row                   ? Place(if_none, 0)
                        : named.contains(*row) ? Place(Kind::kRow, step.rows[*row].first_place)
                                               : Place(Kind::kOtherRows, 0);
    constexpr std::array kNames = {"(before this step)", "", "(other work)", "(no reader seen)"};
    End& end = side[place];
    end.name = place.first == Kind::kRow ? describe(step.rows[*row], recording)
                                         : kNames.at(static_cast<std::size_t>(place.first));
    end.bytes += bytes;
    return place;
  };
  Side writers;
  Side readers;
  std::map<std::pair<Place, Place>, Bytes> flows;
  Bytes total;
  for (const auto& [from, to, bytes, avoidable] : step.handovers) {
    if (bytes < kShareWorthABand * step.handovers[0].bytes) break;
    Bytes& flow =
        flows[{add(writers, from, Kind::kEarlier, bytes), add(readers, to, Kind::kUnread, bytes)}];
    for (Bytes* sum : {&flow, &total}) *sum = {sum->all + bytes, sum->avoidable + avoidable};
  }
  if (total.all < 1) return {};

  const double scale = kAllBands / total.all;
  const double height = std::max(lay_out(writers, scale), lay_out(readers, scale)) + 4;
  Markup bands;
  Table figures{{{"written by", false}, {"read by", false}, {"bytes"}, {"avoidable"}}};
  for (const auto& [ends, bytes] : flows) {
    End& from = writers[ends.first];
    End& to = readers[ends.second];
    bands += band(from, to, bytes.all - bytes.avoidable, scale, false);
    bands += band(from, to, bytes.avoidable, scale, true);
    figures.rows.push_back({from.name, to.name, format_bytes(bytes.all),
                            bytes.avoidable > 0 ? format_bytes(bytes.avoidable) : "-"});
  }
  const bool has_unseen = std::ranges::any_of(step.rows, &StepRow::has_unseen_bytes);
  const std::string caption = fmt::format(
      "Each band is bytes that one step hands on through memory, from the work that writes them to "
      "the work that reads them. {}{}",
      total.avoidable > 0 ? fmt::format("The findings' fixes do away with reading the {} in red, "
                                        "and with most of their writing.",
                                        format_bytes(total.avoidable))
                          : "No finding would do away with any.",
      has_unseen ? " What kernels read through tensor maps or textures is missing." : "");
  return markup(
             "<figure class='flow'><svg role='img' aria-label='{0}' width='100%' height='{1:.0f}'>"
             "<svg viewBox='0 0 100 {1:.0f}' preserveAspectRatio='none'>\n{2}</svg>\n{3}{4}</svg>\n"
             "<figcaption class='aside'>{0}</figcaption></figure>\n",
             caption, height, bands, draw(writers, true, scale), draw(readers, false, scale)) +
         folded("The bands in figures", table(figures));
}

}  // namespace bwprobe::reports::html
