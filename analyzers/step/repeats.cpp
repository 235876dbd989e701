#include "analyzers/step/repeats.h"

#include <numeric>

#include "analyzers/scope/scope.h"
#include "analyzers/step/alignment.h"
#include "analyzers/step/uneven_steps.h"

namespace bwprobe {
namespace {

// On each side of the middle. It bounds the search, and holds enough steps of any length.
constexpr std::size_t kMostCallsSearched = 4 * kLongestStep;

using Tokens = std::vector<std::uint32_t>;

// Equal for work that is the same kernel or copy from the same line. Sizes are left out, as a step
// may grow; and so are outer frames, which differ between a warm-up and the loop after it.
Tokens tokens_of(const Timeline& timeline, std::span<const Work* const> all) {
  const Process& process = *timeline.process;
  return roles_by(process, all, [&](const Work& work) -> std::string_view {
    // As a cache grows, the library picks other kernels for the same line of a model.
    if (work.call->site != kNoIndex) {
      const Site& site = process.sites[work.call->site];
      if (site.model.line != 0 && !site.library.empty()) return site.library;
    }
    // The branches of a graph may start in any order.
    std::string_view name;
    for (const KernelRun& run : work.kernels(process))
      name = std::max<std::string_view>(name, process.shapes[run.shape].name);
    return name;
  });
}

// For each place, how many tokens from there on equal those from the start: the Z algorithm.
std::vector<std::size_t> matches_with_start(const Tokens& tokens) {
  std::vector<std::size_t> lengths(tokens.size());
  for (std::size_t at = 1, from = 0, to = 0; at < tokens.size(); ++at) {
    std::size_t& length = lengths[at] = at < to ? std::min(to - at, lengths[at - from]) : 0;
    while (at + length < tokens.size() && tokens[length] == tokens[at + length]) ++length;
    if (at + length > to) std::tie(from, to) = std::pair(at, at + length);
  }
  return lengths;
}

struct Stretch {
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t period = 0;
};

// Of the periodic stretches that hold `middle`, the one with most time.
Stretch best_stretch(const Tokens& tokens, std::span<const Work* const> all, std::size_t middle) {
  const auto split = tokens.begin() + static_cast<std::ptrdiff_t>(middle);
  const std::vector<std::size_t> onwards = matches_with_start({split, tokens.end()});
  // What comes before the middle, and then everything, both backwards.
  Tokens reversed(std::make_reverse_iterator(split), tokens.rend());
  reversed.push_back(kNoIndex);
  reversed.insert(reversed.end(), tokens.rbegin(), tokens.rend());
  const std::vector<std::size_t> backwards = matches_with_start(reversed);

  std::vector<double> time_before = {0};
  for (const Work* work : all) time_before.push_back(time_before.back() + gpu_time_of(*work));
  const auto time_of = [&](const Stretch& s) { return time_before[s.end] - time_before[s.first]; };
  Stretch best;
  for (std::size_t period = 1; period <= kLongestStep && period < onwards.size(); ++period) {
    const Stretch stretch{middle - backwards[reversed.size() - middle - period],
                          middle + period + onwards[period], period};
    if (stretch.end - stretch.first >= kFewestSteps * period && time_of(stretch) > time_of(best))
      best = stretch;
  }
  return best;
}

struct Search {
  std::span<const Work* const> near;
  Stretch stretch;

  [[nodiscard]] std::span<const Work* const> steps() const {
    return near.first(stretch.end).subspan(stretch.first);
  }
};

// With the middle's place in it.
std::pair<std::span<const Work* const>, std::size_t> work_around(std::span<const Work* const> all,
                                                                 std::size_t middle) {
  const std::size_t skipped = middle - std::min(middle, kMostCallsSearched);
  return {all.first(std::min(all.size(), middle + kMostCallsSearched)).subspan(skipped),
          middle - skipped};
}

Search search_around(const Timeline& timeline, std::span<const Work* const> all,
                     std::size_t middle) {
  const auto [near, place] = work_around(all, middle);
  return {near, best_stretch(tokens_of(timeline, near), near, place)};
}

// The same work in the same launch shapes, wherever each begins.
bool is_same_step(const Timeline& timeline, const Search& one, const Search& other) {
  const auto shapes_of = [&](const Search& search) {
    std::vector<std::uint32_t> shapes;
    for (const Work* work : search.steps().first(search.stretch.period))
      shapes.push_back(shape_of(*timeline.process, *work));
    std::ranges::sort(shapes);
    return shapes;
  };
  return shapes_of(one) == shapes_of(other);
}

// Where half of the time of the timed kernels is reached or, without any, of all kernels.
std::size_t middle_of(const Scope& scope, const SpanIndex& index,
                      std::span<const Work* const> all) {
  std::vector<double> time_until;
  double sum = 0;
  for (const Work* work : all) {
    const bool counts =
        work->kernel_count > 0 &&
        (scope.timed_kernels.empty() || scope.is_timed(index.profile_of(work->first_kernel)));
    time_until.push_back(sum += counts ? gpu_time_of(*work) : 0);
  }
  return std::ranges::lower_bound(time_until, sum / 2) - time_until.begin();
}

// The first of this work that begins a span whose time the program printed; or else its end.
std::size_t first_timed(const Scope& scope, std::span<const Work* const> all) {
  std::set<const Work*> starts;
  for (const Claim* claim : scope.claims) {
    if (claim->is_proven) starts.insert(claim->facts->window->series->spans[0].work()[0]);
  }
  return std::ranges::find_if(all, [&](const Work* work) { return starts.contains(work); }) -
         all.begin();
}

// A step may itself be mostly a loop, such as one token after another. Its layers also repeat, but
// the host does not wait between those.
void narrow_to_inner_loop(Repeats& repeats) {
  constexpr std::size_t kFewestRounds = 8;
  constexpr std::size_t kShortestRound = 32;
  constexpr double kMostOfTheCalls = 0.7;
  if (repeats.length < kFewestRounds * kShortestRound || repeats.is_uneven) return;
  const std::span<const Work* const> outer = repeats.step(repeats.first_warm);
  const Stretch inner = best_stretch(tokens_of(repeats.timeline(), outer), outer, outer.size() / 2);
  if (inner.period < kShortestRound) return;
  const std::size_t rounds = (inner.end - inner.first) / inner.period;
  const std::size_t calls = rounds * inner.period;
  const std::span<const Work* const> two = outer.subspan(inner.first, 2 * inner.period);
  if (rounds < kFewestRounds ||
      static_cast<double>(calls) < kMostOfTheCalls * static_cast<double>(outer.size()) ||
      two.front()->awaited_at > two.back()->call->start)
    return;
  std::vector<const Work*> work;
  for (std::size_t number = 0; number < repeats.count(); ++number)
    std::ranges::copy(repeats.step(number).subspan(inner.first, calls), std::back_inserter(work));
  repeats = {.index = repeats.index,
             .work = std::move(work),
             .length = inner.period,
             .first_warm = repeats.first_warm * rounds + 1,
             .steps_in_a_run = rounds};
}

std::optional<Repeats> repeats_around(const Scope& scope, const SpanIndex& index,
                                      std::span<const Work* const> all, std::size_t middle) {
  const Timeline& timeline = index.timeline();
  Search search = search_around(timeline, all, middle);
  // Only the start of a long loop is saved, and a replay ends sooner if it follows the step there.
  if (middle > kMostCallsSearched && search.stretch.period > 0 && search.stretch.first == 0) {
    const Search early = search_around(timeline, all, kMostCallsSearched);
    const auto is_timed = [&] { return first_timed(scope, early.steps()) < early.steps().size(); };
    if (is_same_step(timeline, search, early) && (scope.claims.empty() || is_timed()))
      search = early;
  }
  const Stretch& stretch = search.stretch;
  if (stretch.period == 0) return std::nullopt;

  // A timer starts with a step. Failing that, the last step is whole: the first often does more.
  std::span<const Work* const> steps = search.steps();
  const std::size_t boundary = first_timed(scope, steps);
  const std::size_t first_warm = boundary == steps.size() ? 1 : boundary / stretch.period;
  steps = steps.subspan(boundary % stretch.period);
  const std::size_t count = steps.size() / stretch.period;
  if (count < kFewestSteps) return std::nullopt;
  steps = steps.first(count * stretch.period);
  return Repeats{&index,
                 {steps.begin(), steps.end()},
                 stretch.period,
                 std::clamp<std::size_t>(first_warm, 1, count - 2)};
}

std::ptrdiff_t reach_of(const std::optional<Repeats>& repeats) {
  return repeats ? repeats->work.back() - repeats->work.front() : 0;
}

// A framework's steps may differ, and then only the layers of one repeat exactly.
std::optional<Repeats> steps_of_framework(const Scope& scope, const SpanIndex& index,
                                          std::span<const Work* const> all, std::size_t middle) {
  std::optional<Repeats> exact = repeats_around(scope, index, all, middle);
  // The middle may be where a warm-up ends.
  if (!exact) exact = repeats_around(scope, index, all, std::midpoint(middle, all.size() - 1));
  const auto [near, place] = work_around(all, middle);
  if (2 * reach_of(exact) > near.back() - near.front()) return exact;
  std::optional<Repeats> uneven = find_uneven_steps(index, near, place, first_timed(scope, near));
  const bool holds_exact = uneven && exact && uneven->work.front() <= exact->work.back() &&
                           exact->work.front() <= uneven->work.back();
  return !exact || (holds_exact && reach_of(uneven) > 2 * reach_of(exact)) ? uneven : exact;
}

}  // namespace

std::optional<Repeats> find_repeats(const Scope& scope, const SpanIndex& index) {
  const Timeline& timeline = index.timeline();
  std::vector<const Work*> all;
  for (const Work& work : timeline.work) {
    if (work.ran() && scope.covers(timeline, work.range)) all.push_back(&work);
  }
  if (all.empty()) return std::nullopt;
  const std::size_t middle = middle_of(scope, index, all);
  std::optional<Repeats> repeats = timeline.framework == Framework::kNone
                                       ? repeats_around(scope, index, all, middle)
                                       : steps_of_framework(scope, index, all, middle);
  if (repeats) narrow_to_inner_loop(*repeats);
  return repeats;
}

}  // namespace bwprobe
