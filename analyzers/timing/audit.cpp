// Each printed figure is compared, to the precision printed, with the values that a program could
// compute from its spans. The simplest explanation wins, and among equals one that finds no fault.
// A span is closed only if CUDA guarantees that its work has ended, since a GPU that happened to
// finish may not next time.

#include "analyzers/timing/audit.h"

#include <algorithm>
#include <cmath>

#include "analyzers/timing/chance.h"
#include "analyzers/timing/proof.h"

namespace bwprobe {
namespace {

// Single-precision arithmetic, and the 240 ns steps of a double that holds seconds since 1970.
constexpr double kRoundingShare = 2e-6;
constexpr double kEpochSlackNs = 250;

// How much less likely than a figure with a unit these are to be a measurement at all.
constexpr double kOddsOfUnlabelled = 10;
constexpr double kOddsOfResult = 1e6;
constexpr double kDigitsToBeRight = 50;
constexpr double kDigitsToBeWrong = 400;
constexpr std::size_t kMostTies = 8;
constexpr std::size_t kMostTimers = 256;
constexpr std::size_t kMostDigitRuns = 200'000;
// Rules walk a claim's kinds of work again for each claim, so more than this is budgeted.
constexpr std::size_t kFewKinds = 16;
constexpr std::array kSlips = {1e3, 1e-3, 1e6, 1e-6};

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

double odds_against(const Figure& figure) {
  if (figure.quantity != Quantity::kUnlabelled) return 1;
  return figure.mentions({"check", "sum ", "hash", "loss", "err", "norm ", "acc ", "accuracy",
                          "diff ", "residual", "result", "value"})
             ? kOddsOfResult
             : kOddsOfUnlabelled;
}

bool looks_measured(const Figure& figure) {
  if (figure.quantity == Quantity::kOtherRate) return figure.value >= 1000 * figure.telling_step();
  return figure.quantity != Quantity::kUnlabelled && !figure.is_round();
}

// As programs work it out from the device's properties.
bool is_peak(const Figure& figure, const std::deque<SpanIndex>& indexes) {
  if (figure.quantity != Quantity::kBandwidth || indexes.empty()) return false;
  const double peak = indexes[0].timeline().first_device().peak_bandwidth() / figure.scale;
  return std::ranges::any_of(std::array{1.0, kGigabytesAsGibibytes}, [&](double ratio) {
    return std::abs(figure.value - ratio * peak) <= std::min(figure.telling_step(), 0.002 * peak);
  });
}

// How easily a bandwidth would be this near a simple multiple of the bytes that were moved.
double chance_of_ratio(const Claim& claim) {
  const std::optional<double> found = claim.byte_ratio();
  if (!found) return 1;
  const auto near = [&](double ratio, double tries) {
    return tries * chance_within(std::max(2 * std::abs(std::log(*found / ratio)),
                                          claim.figure.telling_step() / claim.figure.value));
  };
  double chance = near(1, 1);
  for (const Miscount& miscount : kMiscounts)
    chance = std::min(chance, near(miscount.ratio, kMiscounts.size()));
  if (const auto launches = static_cast<double>(claim.facts->window->launches); launches > 2)
    chance = std::min(chance, near(1 / launches, 1));
  // A wrong element size, or a wrong count of buffers or launches.
  constexpr double kWholeRatios = 16;
  return std::min(chance, near(std::clamp(std::round(*found), 2.0, kWholeRatios), kWholeRatios));
}

bool fits_exactly(const Figure& bandwidth, const Claim& time) {
  Claim claim{bandwidth, time.facts};
  claim.chance = chance_of_ratio(claim);
  return bandwidth.line == time.figure.line && is_exact(claim);
}

// A bandwidth may count only some of its span's bytes, so this asks only for their magnitude.
std::optional<Claim> sharing_slip_of(const Claim& time, const Figure& bandwidth) {
  const Claim claim{bandwidth, time.facts, 1, time.chance, true, time.slip};
  const double ratio = claim.byte_ratio().value_or(0) * time.slip;
  return ratio > 0.1 && ratio < 10 ? std::optional(claim) : std::nullopt;
}

}  // namespace

struct TimingAudit::Match {
  const Reading* reading;
  const std::vector<Reading>* among;
  double low;
  double high;
  Attempt attempt;
  int oddness;
  std::tuple<Time, std::ptrdiff_t, Time, std::size_t> tie_break;
};

TimingAudit::TimingAudit(const std::vector<OutputLine>& output,
                         const std::deque<SpanIndex>& indexes, TimerSearch search) {
  for (const SpanIndex& index : indexes) {
    readings_.add(index, search);
    work_budget_ += 16 * index.steps();
  }
  readings_.sort();

  const std::span<const OutputLine> lines = lines_to_check(output);
  is_complete_ = lines.size() == output.size() && !readings_.is_full();
  std::vector<Figure> figures = find_figures(lines);
  std::erase_if(figures, [&](const Figure& figure) { return is_peak(figure, indexes); });
  std::vector<std::optional<Claim>> found(figures.size());
  std::multimap<const OutputLine*, const Claim*> times;
  // From the end, where the results are, in case the budget runs out.
  for (std::size_t i = figures.size(); i-- > 0;) {
    if (figures[i].quantity != Quantity::kTime && figures[i].quantity != Quantity::kUnlabelled)
      continue;
    found[i] = match_time(figures[i]);
    // A time that ends in zeros proves little, but a bandwidth beside it that fits it exactly does.
    const bool may_be_proven_later = found[i] && figures[i].quantity == Quantity::kTime &&
                                     i + 1 < figures.size() &&
                                     fits_exactly(figures[i + 1], *found[i]);
    if (found[i] && (found[i]->is_proven || may_be_proven_later))
      times.emplace(figures[i].line, &*found[i]);
  }
  for (std::size_t i = figures.size(); i-- > 0;) {
    if (figures[i].quantity == Quantity::kBandwidth) {
      found[i] = match_bits_or_bytes(figures[i], companion_of(figures[i], times));
    } else if (figures[i].quantity == Quantity::kUnlabelled && !found[i]) {
      found[i] = match_bare_bandwidth(figures[i]);
    }
  }
  weigh_together(figures, found);
  find_wrong_units(figures, found);
  for (std::size_t i = figures.size(); i-- > 0;) {
    const std::size_t kinds =
        found[i] ? found[i]->facts->kinds.size() + found[i]->facts->kernels.size() : 0;
    if (kinds > kFewKinds && !can_afford(kinds)) found[i].reset();
  }
  for (std::size_t i = 0; i < figures.size(); ++i) {
    if (found[i]) {
      claims_.push_back(*found[i]);
    } else if (looks_measured(figures[i])) {
      last_untraced_result_ = std::max(last_untraced_result_, figures[i].line->time);
      if (figures[i].quantity != Quantity::kOtherRate) last_untraced_figure_ = figures[i];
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
                           const Figure& figure, const Attempt& attempt) const {
  const double printed = figure.value * attempt.scale;
  const double step = figure.step * attempt.scale;
  const double low = (printed - step / 2) * (1 - attempt.tolerance);
  // Whole numbers are often cut, not rounded.
  const double high = (printed + step * (figure.is_whole ? 1 : 0.5)) * (1 + attempt.tolerance);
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
    const double miss = std::max({std::abs(reading.value - printed), kRoundingShare * printed,
                                  figure.telling_step() * attempt.scale / 2});
    matches.push_back(
        {&reading,
         &readings,
         printed - miss,
         printed + miss,
         attempt,
         reading.oddness + attempt.oddness + (is_exact ? 0 : 1),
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

  const double chance =
      chance_of_match(*best->among, best->low, best->high, *best->reading, figure.line->time);
  // All zeros fit any divisor too, so they are taken for the whole span.
  Claim claim{figure, facts,
              figure.value == 0 ? static_cast<double>(best->reading->window->spans.size())
                                : best->reading->divisor,
              chance * best->attempt.tries * odds_against(figure)};
  if (figure.quantity != Quantity::kBandwidth) {
    const bool is_time = best->among == &readings_.times();
    claim.figure.quantity = is_time ? Quantity::kTime : Quantity::kBandwidth;
    claim.figure.scale = best->attempt.scale;
  }
  return weigh(claim, best->oddness) ? std::optional(claim) : std::nullopt;
}

std::optional<Claim> TimingAudit::match_time(const Figure& figure) {
  std::vector<Match> matches;
  for (const double scale : {1e9, 1e6, 1e3, 1.0}) {
    if (figure.scale != 0 && figure.scale != scale) continue;
    consider(matches, readings_.times(), figure,
             {scale, kRoundingShare, 0, figure.scale == 0 ? 4.0 : 1.0});
  }
  return best_of(std::move(matches), figure);
}

std::optional<Claim> TimingAudit::match_bare_bandwidth(const Figure& figure) {
  std::vector<Match> matches;
  consider(matches, readings_.bandwidths(), figure, {1, kRoundingShare});
  consider(matches, readings_.guessed_bandwidths(), figure, {1, kRoundingShare, 1});
  return best_of(std::move(matches), figure);
}

std::optional<Claim> TimingAudit::match_bits_or_bytes(Figure figure, const Claim* companion) {
  std::optional<Claim> as_spelt = match_bandwidth(figure, companion);
  if (figure.other_scale == 0 || (as_spelt && as_spelt->has_byte_ratio(1))) return as_spelt;
  figure.scale = figure.other_scale;
  const std::optional<Claim> other = match_bandwidth(figure, companion);
  return other && other->is_proven && (!as_spelt || other->has_byte_ratio(1)) ? other : as_spelt;
}

std::optional<Claim> TimingAudit::match_bandwidth(const Figure& figure, const Claim* companion) {
  if (figure.value <= 0) return std::nullopt;
  std::optional<Claim> beside;
  const bool shares_line = companion != nullptr && companion->figure.line == figure.line;
  if (companion != nullptr) {
    beside = Claim{figure, companion->facts};
    beside->chance = chance_of_ratio(*beside);
    const auto fits = [&](const Miscount& miscount) {
      return beside->has_byte_ratio(miscount.ratio);
    };
    // With two digits, a figure is near one ratio or another.
    const double digits = figure.value / figure.step;
    const bool is_right = digits >= kDigitsToBeRight && beside->has_byte_ratio(1);
    const bool is_miscounted = digits >= kDigitsToBeWrong && std::ranges::any_of(kMiscounts, fits);
    beside->is_proven = is_exact(*beside) || (is_right && !figure.is_round()) ||
                        (shares_line && (is_right || is_miscounted));
    if (beside->is_proven) return beside;
    // No data sheet has such a figure.
    const bool is_wild = beside->printed() > 3 * companion->facts->most_bandwidth() &&
                         figure.value > 100 * figure.telling_step();
    if (figure.is_round() && !is_wild) beside.reset();
  }
  std::vector<Match> matches;
  consider(matches, readings_.bandwidths(), figure, {figure.scale, kByteTolerance});
  for (const Miscount& miscount : kMiscounts) {
    consider(matches, readings_.bandwidths(), figure,
             {figure.scale / miscount.ratio, kByteTolerance, 1, kMiscounts.size()});
  }
  for (const double ratio : {1.0, kGigabytesAsGibibytes}) {
    consider(matches, readings_.guessed_bandwidths(), figure,
             {figure.scale / ratio, kRoundingShare, 1, 2});
  }
  if (shares_line) {
    // The time on its own line is a better witness than a near miss elsewhere.
    std::erase_if(matches, [&](const Match& m) {
      return m.reading->window->series != companion->facts->window->series;
    });
  }
  std::optional<Claim> claim = best_of(std::move(matches), figure);
  if (!claim) claim = beside;
  if (claim && shares_line && beside) claim->is_proven = true;
  return claim;
}

std::optional<Claim> TimingAudit::match_in_wrong_unit(const Figure& figure, double tries) {
  for (const double slip : kSlips) {
    std::vector<Match> matches;
    if (figure.quantity == Quantity::kTime) {
      consider(matches, readings_.times(), figure, {figure.scale / slip, kRoundingShare, 0, tries});
    } else {
      consider(matches, readings_.bandwidths(), figure,
               {figure.scale * slip, kByteTolerance, 0, tries});
    }
    std::erase_if(matches,
                  [](const Match& m) { return m.reading->window->series->strangeness > 0; });
    std::optional<Claim> claim = best_of(std::move(matches), figure);
    if (!claim) continue;
    claim->figure.scale = figure.scale;
    claim->slip = slip;
    if (is_exact(*claim) && !claim->facts->is_short() && !claim->counts_useful_bytes())
      return claim;
  }
  return std::nullopt;
}

void TimingAudit::find_wrong_units(const std::vector<Figure>& figures,
                                   std::vector<std::optional<Claim>>& found) {
  std::vector<std::size_t> times;
  std::vector<std::size_t> bandwidths;
  std::set<std::pair<const Series*, Quantity>> in_right_unit;
  for (std::size_t i = 0; i < figures.size(); ++i) {
    if (found[i]) in_right_unit.emplace(found[i]->facts->window->series, found[i]->figure.quantity);
    if (found[i] || !figures[i].names_its_unit || !looks_measured(figures[i])) continue;
    (figures[i].quantity == Quantity::kTime ? times : bandwidths).push_back(i);
  }
  const auto tries = static_cast<double>(kSlips.size() * (times.size() + bandwidths.size()));
  // A program that converts a timer rightly once knows its unit, and scales it on purpose.
  const auto slip_in = [&](const Figure& figure) {
    std::optional<Claim> claim = match_in_wrong_unit(figure, tries);
    if (claim && in_right_unit.contains({claim->facts->window->series, figure.quantity}))
      claim.reset();
    return claim;
  };
  std::multimap<const OutputLine*, const Claim*> slipped;
  for (const std::size_t i : times) {
    found[i] = slip_in(figures[i]);
    if (found[i]) slipped.emplace(figures[i].line, &*found[i]);
  }
  std::set<const SpanFacts*> with_bandwidth;
  for (const std::size_t i : bandwidths) {
    const Claim* time = companion_of(figures[i], slipped);
    found[i] = time != nullptr ? sharing_slip_of(*time, figures[i]) : slip_in(figures[i]);
    if (found[i]) with_bandwidth.insert(found[i]->facts);
  }
  // By itself, a time that is too short may be that of one in a thousand items.
  for (const std::size_t i : times) {
    if (found[i] && found[i]->slip < 1 && !with_bandwidth.contains(found[i]->facts))
      found[i].reset();
  }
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
  // Any two reads of a clock make a series, so the long ones hold the same work many times over.
  // Leaving those out is no gap.
  std::vector<const Series*> shortest_first = order;
  std::ranges::stable_sort(shortest_first, {}, [&](const Series* series) {
    return std::pair(series->strangeness, last[series]->steps);
  });
  for (const Series* series : shortest_first) {
    if (last[series]->steps <= work_budget_) facts_of(*last[series]);
  }
  for (const Series* series : order) {
    if (const auto known = facts_.find(last[series]); known != facts_.end())
      timers_.push_back(&known->second);
  }
}

}  // namespace bwprobe
