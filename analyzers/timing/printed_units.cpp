#include "analyzers/timing/printed_units.h"

#include <algorithm>
#include <array>

namespace bwprobe {
namespace {

struct Spelling {
  std::string_view word;
  double scale;
};

constexpr auto kTimes = std::to_array<Spelling>({
    {"s", 1e9},         {"sec", 1e9},      {"second", 1e9},      {"ms", 1e6},      {"msec", 1e6},
    {"milli", 1e6},     {"millisec", 1e6}, {"millisecond", 1e6}, {"us", 1e3},      {"usec", 1e3},
    {"micro", 1e3},     {"microsec", 1e3}, {"microsecond", 1e3}, {"\u00b5s", 1e3}, {"\u03bcs", 1e3},
    {"\u00b5sec", 1e3}, {"ns", 1},         {"nsec", 1},          {"nano", 1},      {"nanosec", 1},
    {"nanosecond", 1},
});

constexpr auto kSizes = std::to_array<Spelling>({
    {"b", 1e-9},
    {"byte", 1e-9},
    {"kb", 1e-6},
    {"kib", 0x1p10 / 1e9},
    {"mbit", 1e-3 / 8},
    {"gbit", 1.0 / 8},
    {"tbit", 1e3 / 8},
    {"mb", 1e-3},
    {"mbyte", 1e-3},
    {"mib", 0x1p20 / 1e9},
    {"gb", 1},
    {"gbyte", 1},
    {"gib", 0x1p30 / 1e9},
    {"tb", 1e3},
    {"tbyte", 1e3},
    {"tib", 0x1p40 / 1e9},
});

template <std::size_t N>
std::optional<double> scale_of(const std::array<Spelling, N>& spellings, std::string_view word) {
  for (const auto& [spelling, scale] : spellings) {
    const bool is_plural =
        spelling.size() > 2 && word.ends_with('s') && word.substr(0, word.size() - 1) == spelling;
    if (word == spelling || is_plural) return scale;
  }
  return std::nullopt;
}

// "Gb" is bits by the standard, and "gb" is mostly a variable's name. People mix them up.
Unit bandwidth_unit(std::string_view size, std::string_view spelling, double scale) {
  if (size.size() != 2 || spelling[1] != 'b') return {Quantity::kBandwidth, scale};
  return spelling[0] == size[0] ? Unit{Quantity::kBandwidth, scale, scale / 8}
                                : Unit{Quantity::kBandwidth, scale / 8, scale};
}

// Such as "gflops", "mlups" and "tops".
bool is_named_rate(std::string_view word) {
  if (word.ends_with("flops") || word.ends_with("lups") || word == "fps") return true;
  return word.size() == 4 && std::string_view("mgt").find(word[0]) != std::string_view::npos &&
         (word.ends_with("ops") || word.ends_with("ups"));
}

}  // namespace

std::optional<Unit> unit_named(std::string_view word, std::string_view spelling) {
  const std::size_t slash = word.find('/');
  std::string_view above = word.substr(0, slash);
  if (const auto scale = scale_of(kTimes, above)) return Unit{Quantity::kTime, *scale};

  const std::string_view below = word.substr(std::min(word.size(), above.size() + 1));
  const bool per_second = scale_of(kTimes, below.substr(0, below.find('/'))) == 1e9;
  const std::size_t spelt = above.size();
  // "gbps", and the "gbs" of a variable's name.
  for (const std::string_view ending : {"ps", "s"}) {
    if (!per_second && above.size() < 6 && above.ends_with(ending) && !above.ends_with("es")) {
      above.remove_suffix(ending.size());
      break;
    }
  }
  // "bs" and "kbs" are more often a batch's size than a rate.
  if (const auto scale = scale_of(kSizes, above);
      scale && (per_second || (above.size() < spelt && *scale > 1e-4))) {
    return bandwidth_unit(above, spelling, *scale);
  }
  if (per_second || is_named_rate(word)) return Unit{Quantity::kOtherRate, 0};
  return std::nullopt;
}

}  // namespace bwprobe
