#include "reports/html/warp_map.h"

#include <map>

#include "analyzers/kernels/request_cost.h"
#include "text/units.h"

namespace bwprobe::reports::html {
namespace {

// Pixels, at any width of the page: the sectors wrap like words.
constexpr double kByteWidth = 4.5;
constexpr std::uint64_t kNarrowestNumberedLane = 4;  // Bytes.

Markup warp_map(std::string_view heading, const WarpPicture& picture) {
  // Of lanes that share an address, the first stands for all.
  std::map<std::uint64_t, std::map<std::uint64_t, std::uint32_t>> sectors;
  for (const auto& [lane, offset] : picture.lanes)
    sectors[offset / kSectorBytes].emplace(offset % kSectorBytes, lane);
  Markup drawing;
  std::uint64_t used = 0;
  for (const auto& [sector, lanes] : sectors) {
    Markup cells;
    for (const auto& [byte, lane] : lanes) {
      const std::uint64_t bytes = std::min<std::uint64_t>(picture.width, kSectorBytes - byte);
      used += bytes;
      const double left = static_cast<double>(byte) * kByteWidth;
      const double width = static_cast<double>(bytes) * kByteWidth;
      cells += markup("<rect class='lane' x='{}' width='{}'><title>thread {}</title></rect>", left,
                      width, lane);
      if (bytes >= kNarrowestNumberedLane)
        cells += markup("<text x='{}' y='13'>{}</text>", left + width / 2, lane);
    }
    drawing += markup(
        "<svg width='{}'><rect class='sector' width='100%'/>{}<text class='offset' y='30'>byte "
        "{}</text></svg>\n",
        kSectorBytes * kByteWidth, cells, sector * kSectorBytes);
  }
  const std::string cost =
      fmt::format("{} moved, {} of their bytes used", format_count(sectors.size(), "sector"),
                  format_percent(static_cast<double>(used) /
                                 static_cast<double>(std::max<std::uint64_t>(sectors.size(), 1) *
                                                     kSectorBytes)));
  return markup(
      "<figure><figcaption><b>{0}</b><small>{1}</small></figcaption>\n"
      "<div class='warp' role='img' aria-label='{0}: {1}'>\n{2}</div></figure>\n",
      heading, cost, drawing);
}

}  // namespace

Markup warp_maps(std::string_view first_heading, const WarpPicture& first,
                 std::string_view second_heading, const WarpPicture& second) {
  return markup(
      "<div class='maps'>\n{}{}</div>\n<p class='aside'>One request by one warp. Each box is a "
      "32-byte sector, which is moved whole; the filled parts are the threads' bytes.</p>\n",
      warp_map(first_heading, first), warp_map(second_heading, second));
}

WarpPicture packed(WarpPicture picture) {
  std::map<std::uint64_t, std::uint64_t> moved_to;
  for (WarpPicture::Lane& lane : picture.lanes)
    lane.offset = moved_to.emplace(lane.offset, moved_to.size() * picture.width).first->second;
  return picture;
}

}  // namespace bwprobe::reports::html
