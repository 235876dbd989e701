// Some work comes once in each step, whatever else the step does. Its places mark the steps off.
// One of them is taken as it is, and the others are lined up with it.

#include "analyzers/step/uneven_steps.h"

#include "analyzers/step/alignment.h"

namespace bwprobe {
namespace {

constexpr std::size_t kShortestStep = 16;
// Over or under the length of the step in the middle.
constexpr double kMostOtherLength = 1.5;
// Of the most work that any marks cover. The marks of whole steps miss one step's worth.
constexpr double kNearlyAsMuch = 0.7;
constexpr double kLeastAlike = 0.6;

using Marks = std::span<const std::size_t>;

// Those around `middle` that are about evenly spaced.
Marks even_marks(Marks places, std::size_t middle) {
  if (places.size() <= kFewestSteps) return {};
  const auto gap_before = [&](std::size_t mark) {
    return static_cast<double>(places[mark] - places[mark - 1]);
  };
  const std::size_t after = std::clamp<std::size_t>(
      std::ranges::upper_bound(places, middle) - places.begin(), 1, places.size() - 1);
  const double usual = gap_before(after);
  if (usual < kShortestStep || usual > kLongestStep) return {};
  const auto is_usual = [&](std::size_t mark) {
    return gap_before(mark) <= kMostOtherLength * usual &&
           usual <= kMostOtherLength * gap_before(mark);
  };
  std::size_t first = after - 1;
  std::size_t last = after;
  while (first > 0 && is_usual(first)) --first;
  while (last + 1 < places.size() && is_usual(last + 1)) ++last;
  return last - first < kFewestSteps ? Marks() : places.subspan(first, last + 1 - first);
}

std::size_t length_of(Marks marks) { return marks.empty() ? 0 : marks.back() - marks.front(); }

// A step's layers have marks too, and so have a few steps together, as where two batches take
// turns. Most kinds of work come once in a whole step.
std::vector<Marks> marks_of_whole_steps(const std::vector<std::vector<std::size_t>>& places_by_role,
                                        std::size_t middle) {
  std::vector<Marks> all;
  all.reserve(places_by_role.size());
  for (const std::vector<std::size_t>& places : places_by_role)
    all.push_back(even_marks(places, middle));
  const auto most = static_cast<double>(length_of(std::ranges::max(all, {}, length_of)));
  std::erase_if(all, [&](Marks marks) {
    return marks.empty() || static_cast<double>(length_of(marks)) < kNearlyAsMuch * most;
  });
  if (all.empty()) return all;
  const auto step_of = [](Marks marks) {
    return static_cast<double>(length_of(marks)) / static_cast<double>(marks.size() - 1);
  };
  std::ranges::sort(all, std::greater(), step_of);
  const double longest = step_of(all[std::min<std::size_t>(all.size() - 1, 1)]);
  std::erase_if(all, [&](Marks marks) {
    return step_of(marks) * kMostOtherLength < longest ||
           step_of(marks) > kMostOtherLength * longest;
  });
  return all;
}

// Where the steps begin, and the last one ends. Without a known start, the last step is whole.
std::vector<std::size_t> cuts_between_steps(const std::vector<Marks>& all, std::size_t start,
                                            std::size_t end) {
  const std::size_t last =
      std::ranges::max(all, {}, [](Marks marks) { return marks.back(); }).back();
  const auto is_near_start = [&](Marks marks) { return start + (marks[1] - marks[0]) >= marks[0]; };
  const bool starts_step = start < last && std::ranges::any_of(all, is_near_start);
  const auto cut = static_cast<std::ptrdiff_t>(starts_step ? start : last + 1);
  // The nearer a mark is to that cut, the less can differ between the two.
  Marks nearest;
  std::ptrdiff_t offset = PTRDIFF_MAX;
  for (const Marks marks : all) {
    for (const std::size_t mark : marks) {
      const std::ptrdiff_t to_cut = cut - static_cast<std::ptrdiff_t>(mark);
      if (std::abs(to_cut) < std::abs(offset)) std::tie(nearest, offset) = std::pair(marks, to_cut);
    }
  }
  std::vector<std::size_t> cuts;
  for (const std::size_t mark : nearest) {
    const std::ptrdiff_t place = static_cast<std::ptrdiff_t>(mark) + offset;
    if (place >= 0 && place <= static_cast<std::ptrdiff_t>(end)) cuts.push_back(place);
  }
  return cuts;
}

}  // namespace

std::optional<Repeats> find_uneven_steps(const SpanIndex& index, std::span<const Work* const> all,
                                         std::size_t middle, std::size_t start) {
  const Roles roles = roles_of(index, all);
  std::vector<std::vector<std::size_t>> places_by_role(std::ranges::max(roles) + 1);
  for (std::size_t place = 0; place < roles.size(); ++place)
    places_by_role[roles[place]].push_back(place);
  const std::vector<Marks> marks = marks_of_whole_steps(places_by_role, middle);
  if (marks.empty()) return std::nullopt;
  const std::vector<std::size_t> cuts = cuts_between_steps(marks, start, all.size());
  if (cuts.size() <= kFewestSteps) return std::nullopt;

  const std::size_t count = cuts.size() - 1;
  const std::size_t first_timed = std::ranges::lower_bound(cuts, start) - cuts.begin();
  const std::size_t warm =
      std::clamp<std::size_t>(first_timed < count ? first_timed : 1, 1, count - 2);
  const auto roles_in = [&](std::size_t number) {
    return std::span(roles).first(cuts[number + 1]).subspan(cuts[number]);
  };
  Repeats repeats{.index = &index, .length = roles_in(warm).size(), .first_warm = warm};
  double alike = 0;
  for (std::size_t number = 0; number < count; ++number) {
    std::size_t place = 0;
    for (const std::optional<std::size_t>& like : align(roles_in(warm), roles_in(number))) {
      alike += like ? 1 : 0;
      repeats.work.push_back(all[cuts[number] + (place = like.value_or(place))]);
    }
    repeats.work.back() = all[cuts[number + 1] - 1];
    repeats.is_uneven = repeats.is_uneven ||
                        (number > warm && !std::ranges::equal(roles_in(warm), roles_in(number)));
  }
  if (alike < kLeastAlike * static_cast<double>(repeats.work.size())) return std::nullopt;
  return repeats;
}

}  // namespace bwprobe
