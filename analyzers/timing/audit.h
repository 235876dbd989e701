#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "analyzers/timing/claim.h"

namespace bwprobe {

// Matches what the program printed against what it timed.
class TimingAudit {
 public:
  TimingAudit(const std::vector<OutputLine>& output, const std::deque<SpanIndex>& indexes,
              TimerSearch search);
  TimingAudit(const TimingAudit&) = delete;
  TimingAudit& operator=(const TimingAudit&) = delete;

  [[nodiscard]] const std::vector<Claim>& claims() const { return claims_; }
  // Whether a time or rate with the digits of a measurement was printed then, and matches no span.
  [[nodiscard]] bool has_untraced_result_after(Time time) const {
    return time <= last_untraced_result_;
  }
  // The last such time or bandwidth.
  [[nodiscard]] const std::optional<Figure>& last_untraced_figure() const {
    return last_untraced_figure_;
  }
  // The last span of each series that looks like a timer, printed or not.
  [[nodiscard]] const std::vector<const SpanFacts*>& timers() const { return timers_; }
  // False if the audit stopped early to stay linear in the size of the capture.
  [[nodiscard]] bool is_complete() const { return is_complete_; }

 private:
  // One way to read a figure.
  struct Attempt {
    double scale;
    double tolerance;
    int oddness = 0;
    double tries = 1;  // How many like it are made.
  };
  struct Match;

  bool can_afford(std::size_t work);
  const SpanFacts* facts_of(const Window& window);
  void consider(std::vector<Match>& matches, const std::vector<Reading>& readings,
                const Figure& figure, const Attempt& attempt) const;
  std::optional<Claim> best_of(std::vector<Match> matches, const Figure& figure);
  std::optional<Claim> match_time(const Figure& figure);
  std::optional<Claim> match_bare_bandwidth(const Figure& figure);
  std::optional<Claim> match_bits_or_bytes(Figure figure, const Claim* companion);
  std::optional<Claim> match_bandwidth(const Figure& figure, const Claim* companion);
  std::optional<Claim> match_in_wrong_unit(const Figure& figure, double tries);
  void find_wrong_units(const std::vector<Figure>& figures,
                        std::vector<std::optional<Claim>>& found);
  void add_timers();

  Readings readings_;
  std::unordered_map<const Window*, SpanFacts> facts_;
  std::size_t work_budget_ = 1'000'000;
  bool is_complete_ = true;
  std::vector<Claim> claims_;
  Time last_untraced_result_ = -1;
  std::optional<Figure> last_untraced_figure_;
  std::vector<const SpanFacts*> timers_;
};

}  // namespace bwprobe
