#include "cli/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace bwprobe::cli {
namespace {

std::size_t edits_between(const std::string& a, const std::string& b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i <= b.size(); ++i) {
      const std::size_t best =
          std::min({row[i] + 1, row[i - 1] + 1, diagonal + (c == b[i - 1] ? 0 : 1)});
      diagonal = std::exchange(row[i], best);
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> likely_meant(const std::string& typed,
                                        const std::vector<std::string>& known) {
  constexpr std::size_t kShortestPrefix = 3;
  constexpr std::size_t kLongestWithOneSlip = 4;
  const std::size_t most_slips = typed.size() > kLongestWithOneSlip ? 2 : 1;
  const auto distance = [&](const std::string& word) {
    const std::size_t edits = edits_between(typed, word);
    return std::pair(typed.size() >= kShortestPrefix && word.starts_with(typed) ? 0 : edits, edits);
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest == known.end() || distance(*nearest).first > most_slips) return std::nullopt;
  return *nearest;
}

}  // namespace bwprobe::cli
