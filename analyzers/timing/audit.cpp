#include "analyzers/timing/audit.h"

#include <algorithm>
#include <cmath>

#include "analyzers/timing/chance.h"

namespace bwprobe {
namespace {

// Single-precision arithmetic, and the 240 ns steps of a double that holds seconds since 1970.
constexpr double kRoundingShare = 2e-6;
constexpr double kEpochSlackNs = 250;

// A match is proof if an unrelated figure of this size would match this rarely.
constexpr double kChanceWithUnit = 0.25;
constexpr double kChanceUnlabelled = 0.01;
constexpr std::size_t kMostTies = 8;
constexpr std::size_t kMostTimers = 256;
constexpr std::size_t kMostDigitRuns = 200'000;
// Rules walk a claim's kinds of work again for each claim, so more than this is budgeted.
constexpr std::size_t kFewKinds = 16;

// The end of the output, where the results are, as far as it holds a bounded number of figures.
std::span<const OutputLine> lines_to_check(std::span<const OutputLine> output) {
  std::size_t runs = 0;
  for (std::size_t line = output.size(); line-- > 0;) {
    bool was_digit = false;
    for (const char c : output[line].text) {
      const bool is_digit = c >= '0' && c <= '9';
      runs += is_digit && !was_digit ? 1 : 0;
      was_digit = is_digit;
    }
    if (runs > kMostDigitRuns) return output.subspan(line + 1);
  }
  return output;
}

// The time that is printed on a bandwidth's line or, failing that, alone on the next or last one.
const Claim* companion_of(const Figure& figure,
                          const std::multimap<const OutputLine*, const Claim*>& times) {
  if (times.count(figure.line) == 1) return times.find(figure.line)->second;
  if (times.contains(figure.line)) return nullptr;
  const Claim* found = nullptr;
  const auto next = times.lower_bound(figure.line);
  for (const auto entry : {next, next == times.begin() ? times.end() : std::prev(next)}) {
    if (entry == times.end() || std::abs(entry->first - figure.line) != 1 ||
        entry->second->facts->window->end > figure.line->time) {
      continue;
    }
    if (found != nullptr) return nullptr;
    found = entry->second;
  }
  return found;
}

}  // namespace

struct TimingAudit::Match {
  const Reading* reading;
  const std::vector<Reading>* among;
  double low;
  double high;
  double scale;
  int oddness;
  std::tuple<Time, std::ptrdiff_t, Time, std::size_t> tie_break;
};

TimingAudit::TimingAudit(const std::vector<OutputLine>& output,
                         const std::deque<SpanIndex>& indexes) {
  for (const SpanIndex& index : indexes) {
    readings_.add(index);
    work_budget_ += 16 * index.steps();
  }
  readings_.sort();

  const std::span<const OutputLine> lines = lines_to_check(output);
  is_complete_ = lines.size() == output.size() && !readings_.is_full();
  const std::vector<Figure> figures = find_figures(lines);
  std::vector<std::optional<Claim>> found(figures.size());
  std::multimap<const OutputLine*, const Claim*> times;
  // From the end, where the results are, in case the budget runs out.
  for (std::size_t i = figures.size(); i-- > 0;) {
    if (figures[i].quantity != Quantity::kTime && figures[i].quantity != Quantity::kUnlabelled)
      continue;
    found[i] = match_time(figures[i]);
    if (found[i] && found[i]->is_proven) times.emplace(figures[i].line, &*found[i]);
  }
  for (std::size_t i = figures.size(); i-- > 0;) {
    if (figures[i].quantity == Quantity::kBandwidth)
      found[i] = match_bandwidth(figures[i], companion_of(figures[i], times));
  }
  for (std::size_t i = figures.size(); i-- > 0;) {
    const std::size_t kinds =
        found[i] ? found[i]->facts->kinds.size() + found[i]->facts->kernels.size() : 0;
    if (kinds > kFewKinds && !can_afford(kinds)) found[i].reset();
  }
  for (std::size_t i = 0; i < figures.size(); ++i) {
    if (found[i]) {
      claims_.push_back(*found[i]);
    } else if (figures[i].quantity != Quantity::kUnlabelled) {
      unmatched_.push_back(figures[i]);
    }
  }
  add_timers();
}

bool TimingAudit::can_afford(std::size_t work) {
  if (work > work_budget_) {
    is_complete_ = false;
    return false;
  }
  work_budget_ -= work;
  return true;
}

const SpanFacts* TimingAudit::facts_of(const Window& window) {
  if (const auto known = facts_.find(&window); known != facts_.end()) return &known->second;
  return can_afford(window.steps) ? &facts_.try_emplace(&window, window).first->second : nullptr;
}

void TimingAudit::consider(std::vector<Match>& matches, const std::vector<Reading>& readings,
                           const Figure& figure, double scale, double tolerance,
                           int oddness) const {
  const double low = (figure.value - figure.step / 2) * scale * (1 - tolerance);
  // Whole numbers are often cut, not rounded.
  const double high =
      (figure.value + figure.step * (figure.is_whole ? 1 : 0.5)) * scale * (1 + tolerance);
  const double widest_slack =
      &readings == &readings_.times() ? std::min(2 * kEpochSlackNs, 0.02 * high) : 0;
  for_some(between(readings, low - widest_slack, high + widest_slack), [&](const Reading& reading) {
    const Window& window = *reading.window;
    const double slack = window.spans[0]->events != nullptr
                             ? 0
                             : kEpochSlackNs * std::sqrt(window.spans.size()) / reading.divisor;
    const bool is_exact = reading.value >= low && reading.value <= high;
    const bool is_near =
        widest_slack > 0 && reading.value >= low - slack && reading.value <= high + slack;
    if (window.end > figure.line->time || (!is_exact && !is_near)) return;
    matches.push_back(
        {&reading,
         &readings,
         std::min(low, reading.value),
         std::max(high, reading.value),
         scale,
         reading.oddness + oddness + (is_exact ? 0 : 1),
         {-window.end, -std::ssize(window.spans), -window.spans[0]->start, matches.size()}});
  });
}

std::optional<Claim> TimingAudit::best_of(std::vector<Match> matches, const Figure& figure) {
  if (matches.empty()) return std::nullopt;
  const std::size_t ties = std::min(matches.size(), kMostTies);
  std::ranges::partial_sort(matches, matches.begin() + static_cast<std::ptrdiff_t>(ties), {},
                            [](const Match& m) { return std::tie(m.oddness, m.tie_break); });
  // Of equally good explanations, one that finds no fault is believed.
  const Match* best = matches.data();
  const SpanFacts* facts = facts_of(*best->reading->window);
  for (std::size_t i = 1; i < ties && facts != nullptr && facts->is_short(); ++i) {
    const SpanFacts* other =
        matches[i].oddness == best->oddness ? facts_of(*matches[i].reading->window) : nullptr;
    // A figure that is all zeros matches every span before it.
    if (other == nullptr || other->is_short() || figure.value == 0) continue;
    best = &matches[i];
    facts = other;
  }
  if (facts == nullptr) return std::nullopt;

  const double chance = chance_of_match(*best->among, best->low, best->high, best->reading->oddness,
                                        figure.line->time);
  const bool is_unlabelled = figure.quantity == Quantity::kUnlabelled;
  const double units_tried = figure.scale == 0 ? 4 : 1;
  Claim claim{figure, facts, best->reading->divisor,
              chance * units_tried <= (is_unlabelled ? kChanceUnlabelled : kChanceWithUnit)};
  if (!claim.is_proven && (is_unlabelled || best->oddness > 1)) return std::nullopt;
  if (figure.quantity != Quantity::kBandwidth) {
    claim.figure.quantity = Quantity::kTime;
    claim.figure.scale = best->scale;
  }
  return claim;
}

std::optional<Claim> TimingAudit::match_time(const Figure& figure) {
  std::vector<Match> matches;
  for (const double scale : {1e9, 1e6, 1e3, 1.0}) {
    if (figure.scale == 0 || figure.scale == scale)
      consider(matches, readings_.times(), figure, scale, kRoundingShare, 0);
  }
  return best_of(std::move(matches), figure);
}

std::optional<Claim> TimingAudit::match_bandwidth(const Figure& figure, const Claim* companion) {
  if (figure.value <= 0) return std::nullopt;
  std::optional<Claim> beside;
  if (companion != nullptr) {
    beside = Claim{figure, companion->facts, 1, true};
    const auto fits = [&](const Miscount& miscount) {
      return beside->has_byte_ratio(miscount.ratio);
    };
    if (beside->has_byte_ratio(1) || std::ranges::any_of(kMiscounts, fits)) return beside;
  }
  std::vector<Match> matches;
  consider(matches, readings_.bandwidths(), figure, figure.scale, kByteTolerance, 0);
  for (const Miscount& miscount : kMiscounts) {
    consider(matches, readings_.bandwidths(), figure, figure.scale / miscount.ratio, kByteTolerance,
             1);
  }
  for (const double ratio : {1.0, kGigabytesAsGibibytes}) {
    consider(matches, readings_.guessed_bandwidths(), figure, figure.scale / ratio, kRoundingShare,
             1);
  }
  if (companion != nullptr && companion->figure.line == figure.line) {
    // The time on its own line is a better witness than a near miss elsewhere.
    std::erase_if(matches, [&](const Match& m) {
      return m.reading->window->series != companion->facts->window->series;
    });
    if (matches.empty()) return beside;
  }
  std::optional<Claim> claim = best_of(std::move(matches), figure);
  if (claim || !beside) return claim;
  beside->is_proven = false;
  return beside;
}

void TimingAudit::add_timers() {
  std::map<const Series*, const Window*> last;
  std::vector<const Series*> order;
  for (const Window& window : readings_.windows()) {
    if (window.series->strangeness > 1 || window.spans.size() > 1 ||
        window.spans[0] != &window.series->spans.back())
      continue;
    if (last.emplace(window.series, &window).second) order.push_back(window.series);
  }
  order.resize(std::min(order.size(), kMostTimers));
  for (const Series* series : order) {
    if (const SpanFacts* facts = facts_of(*last[series])) timers_.push_back(facts);
  }
}

}  // namespace bwprobe
