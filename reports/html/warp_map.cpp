#include "reports/html/warp_map.h"

#include <map>

#include "analyzers/kernels/request_cost.h"
#include "analyzers/text/units.h"

namespace bwprobe::reports::html {
namespace {

// In the drawing's own units.
constexpr std::uint64_t kByteWidth = 3;
constexpr std::uint64_t kSectorWidth = kSectorBytes * kByteWidth;
constexpr std::uint64_t kColumnWidth = kSectorWidth + 6;
constexpr std::uint64_t kRowHeight = 27;
constexpr std::uint64_t kColumns = 4;
constexpr std::uint64_t kNarrowestNumberedLane = 4;  // Bytes.

Markup warp_map(std::string_view heading, const WarpPicture& picture) {
  // Of lanes that share an address, the first stands for all.
  std::map<std::uint64_t, std::map<std::uint64_t, std::uint32_t>> sectors;
  for (const auto& [lane, offset] : picture.lanes)
    sectors[offset / kSectorBytes].emplace(offset % kSectorBytes, lane);
  Markup drawing;
  std::uint64_t index = 0;
  std::uint64_t used = 0;
  for (const auto& [sector, lanes] : sectors) {
    Markup cells;
    for (const auto& [byte, lane] : lanes) {
      const std::uint64_t bytes = std::min<std::uint64_t>(picture.width, kSectorBytes - byte);
      used += bytes;
      cells += markup("<rect class='lane' x='{}' width='{}'><title>thread {}</title></rect>",
                      byte * kByteWidth, bytes * kByteWidth, lane);
      if (bytes >= kNarrowestNumberedLane)
        cells += markup("<text x='{}' y='10'>{}</text>", (2 * byte + bytes) * kByteWidth / 2, lane);
    }
    drawing += markup(
        "<g transform='translate({} {})'><rect class='sector' width='{}'/>{}"
        "<text class='offset' y='22'>byte {}</text></g>\n",
        index % kColumns * kColumnWidth, index / kColumns * kRowHeight, kSectorWidth, cells,
        sector * kSectorBytes);
    ++index;
  }
  const std::string cost = fmt::format(
      "{} moved, {} of their bytes used", format_count(sectors.size(), "sector"),
      format_percent(static_cast<double>(used) /
                     static_cast<double>(std::max<std::uint64_t>(index, 1) * kSectorBytes)));
  return markup(
      "<figure><figcaption><b>{0}</b><small>{1}</small></figcaption>\n"
      "<svg class='warp' role='img' viewBox='0 0 {2} {3}'><title>{0}: {1}</title>\n{4}</svg>"
      "</figure>\n",
      heading, cost, kColumns * kColumnWidth, (index + kColumns - 1) / kColumns * kRowHeight,
      drawing);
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
