#include "analyzers/timing/chance.h"

#include <algorithm>
#include <cmath>

namespace bwprobe {

std::span<const Reading> between(const std::vector<Reading>& readings, double low, double high) {
  const auto first = std::ranges::lower_bound(readings, low, {}, &Reading::value);
  return {first, std::max(first, std::ranges::upper_bound(readings, high, {}, &Reading::value))};
}

double chance_of_match(const std::vector<Reading>& readings, double low, double high, int oddness,
                       Time printed_at) {
  constexpr double kNeighbourhood = 3;
  if (low <= 0) return 1;
  const double width = std::log(high / low);
  std::vector<std::int64_t> explained;  // In order, as the readings are.
  for_some(between(readings, low / kNeighbourhood, high * kNeighbourhood),
           [&](const Reading& reading) {
             if (reading.oddness <= oddness && reading.window->end <= printed_at) {
               explained.push_back(std::llround(std::log(reading.value) / width - 0.5));
             }
           });
  std::erase(explained, std::llround(std::log(low) / width));
  const auto others = std::unique(explained.begin(), explained.end()) - explained.begin();
  return static_cast<double>(others + 1) * width / (2 * std::log(kNeighbourhood) + width);
}

}  // namespace bwprobe
