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
  constexpr std::size_t kMostSlips = 2;
  const auto distance = [&](const std::string& word) {
    return typed.size() > kMostSlips && word.starts_with(typed) ? 0 : edits_between(typed, word);
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest == known.end() || distance(*nearest) > kMostSlips) return std::nullopt;
  return *nearest;
}

}  // namespace bwprobe::cli
