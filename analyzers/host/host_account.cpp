#include "analyzers/host/host_account.h"

#include <bit>
#include <utility>

#include "analyzers/host/gap_pieces.h"
#include "capture/library_code.h"
#include "text/names.h"

namespace bwprobe {
namespace {

// Up to so long between two calls, the host only gets the next one ready.
constexpr Time kLongestNativeDispatch = 15'000;
constexpr Time kLongestPythonDispatch = 60'000;
// A framework may take this long, on a line that gives the GPU work.
constexpr Time kLongestFrameworkDispatch = 1'000'000;
// And this long in its own Python, as in an optimizer's step or a compiled function's checks.
constexpr Time kLongestInFramework = 5'000'000;
// After a wait, so little would hardly show if the host had not waited.
constexpr Time kLongestTurnaround = 150'000;
// The cost of tracing is an estimate, so it never takes all of the calls' time.
constexpr double kMostTracingOfCalls = 0.85;

using Line = std::pair<std::string_view, std::uint32_t>;

bool is_cost_of_calls(Mechanism mechanism) {
  return mechanism == Mechanism::kDispatching || mechanism == Mechanism::kDraining ||
         mechanism == Mechanism::kBetweenKernels;
}

bool may_be_set_up(Mechanism mechanism) {
  return mechanism == Mechanism::kUnknown || (is_idle(mechanism) && !is_cost_of_calls(mechanism));
}

Mechanism mechanism_of(HostState state) {
  constexpr std::array kMechanisms = {Mechanism::kHostComputes, Mechanism::kHostWaitsForInput,
                                      Mechanism::kHostWaitsForLock, Mechanism::kHostSleeps};
  return kMechanisms.at(static_cast<std::size_t>(state));
}

// For a sample of Python. A compiled function is entered on a line that launches nothing.
bool prepares_launches(const Site& site, bool is_on_line_of_work) {
  const std::string_view path = path_in_package(site.callee.file).value_or("");
  constexpr std::array kOfTraining = {"torch/optim/", "torch/nn/utils/clip_grad", "torch/autograd/",
                                      "torch/_tensor.py"};
  const auto holds_it = [&](const char* part) { return path.starts_with(part); };
  return holds_it("torch/_dynamo/") ||
         (is_on_line_of_work && std::ranges::any_of(kOfTraining, holds_it));
}

// The pieces that lie in the same place in the program, and take about as long. One sample says
// little of its own piece, but many say how the time of all of them is spent.
struct LikePieces {
  [[nodiscard]] bool is_long() const { return between_calls > kLongestFrameworkDispatch; }

  GapPiece last;
  double time = 0;
  double time_at_timers = 0;
  double after_wait = 0;
  const Call* wait = nullptr;
  Time between_calls = 0;
  std::uint64_t gaps = 0;
  // By state and site: of the thread that called next, and of the others.
  using Counts = std::map<std::pair<HostState, std::uint32_t>, double>;
  Counts own_samples;
  Counts other_samples;
};

// Where the key of like pieces has those two sites.
constexpr std::size_t kCallInKey = 1;
constexpr std::size_t kCallBeforeInKey = 2;

class HostAccountant {
 public:
  HostAccountant(const Timeline& timeline, const Stretches& stretches)
      : timeline_(timeline),
        process_(*timeline.process),
        stretches_(stretches),
        is_python_(runs_python(process_)) {
    find_lines_of_calls();
  }

  HostAccount account() && {
    for_each_gap_piece(timeline_, stretches_, [&](const GapPiece& piece) { add_piece(piece); });
    if (!stretches_.drops_set_up) {
      count_long_gaps_together();
      count_ends_of_loops<kCallInKey>();
      count_ends_of_loops<kCallBeforeInKey>();
    }
    for (const auto& [key, like] : pieces_) {
      if (like.last.mechanism) {
        add_row(like, *like.last.mechanism, 1);
      } else {
        add_by_samples(like);
      }
    }
    add_copies();
    take_out_tracing();
    account_.time = account_.kernel_time;
    for (const HostRow& row : account_.rows) account_.time += row.time;
    std::ranges::stable_sort(account_.rows, std::greater(), &HostRow::time);
    return std::move(account_);
  }

 private:
  [[nodiscard]] bool has_line(std::uint32_t site) const {
    return site != kNoIndex && !process_.sites[site].frames.empty();
  }

  // The first waits of a loop have no site, and neither have the calls of a framework's own
  // threads.
  void find_lines_of_calls() {
    std::map<std::uint32_t, std::uint32_t> wait_after;
    std::uint32_t latest = kNoIndex;
    sites_.reserve(process_.calls.size());
    for (const Call& call : process_.calls) {
      if (has_line(call.site) && only_waits(call.kind)) wait_after[latest] = call.site;
      sites_.push_back(has_line(call.site) ? call.site : latest);
      if (!only_waits(call.kind)) latest = sites_.back();
    }
    std::set<std::uint32_t> with_work;
    std::set<std::uint32_t> with_graphs;
    for (const Call& call : process_.calls) {
      std::uint32_t& site = sites_[&call - process_.calls.data()];
      if (queues_work(call.kind) && site != kNoIndex) with_work.insert(site);
      if (call.kind == CallKind::kGraphLaunch && site != kNoIndex) with_graphs.insert(site);
      if (!only_waits(call.kind) || has_line(call.site)) continue;
      if (const auto wait = wait_after.find(site); wait != wait_after.end()) site = wait->second;
    }
    for (const std::uint32_t site : with_work) {
      const Location& at = process_.sites[site].frames[0];
      lines_with_work_.emplace(at.file, at.line);
      if (with_graphs.contains(site)) lines_with_graphs_.emplace(at.file, at.line);
    }
  }

  [[nodiscard]] std::uint32_t site_of(const Call* call) const {
    return call == nullptr ? kNoIndex : sites_[call - process_.calls.data()];
  }

  [[nodiscard]] Time longest_dispatch(const GapPiece& piece) const {
    const Time usual = is_python_ ? kLongestPythonDispatch : kLongestNativeDispatch;
    return piece.wait == nullptr
               ? usual
               : std::max(usual, std::min(2 * piece.last_kernel, kLongestTurnaround));
  }

  void add_piece(GapPiece piece) {
    const auto [start, end] = piece.interval;
    // The probe's first look at a stack has no record of its own.
    const Time first_look =
        !piece.mechanism && piece.call != nullptr && piece.call->probe_time > kLongestPythonDispatch
            ? std::min<Time>(piece.call->probe_time, end - start)
            : 0;
    const Time ours = std::max(timeline_.profiler_overhead.overlap(start, end), first_look);
    const Time loading = timeline_.loading.overlap(start, end);
    known_tracing_ += static_cast<double>(ours);
    if (loading > 0) {
      GapPiece load = piece;
      load.mechanism = Mechanism::kCompiling;
      add_to_its_like(load, loading, 0);
    }
    Time between_calls = 0;
    if (!piece.mechanism) {
      const Time from = piece.before == nullptr ? start : std::min(piece.before->end(), start);
      between_calls = end - from - timeline_.profiler_overhead.overlap(from, end);
      if (piece.call != nullptr && piece.call->kind == CallKind::kLoadModule) {
        piece.mechanism = Mechanism::kCompiling;
      } else if (between_calls - (piece.call == nullptr ? 0 : piece.call->probe_time) <=
                 longest_dispatch(piece)) {
        piece.mechanism = Mechanism::kDispatching;
      }
    }
    // Without the wait, the host would have queued the next work while the GPU was busy.
    if (piece.mechanism == Mechanism::kDispatching && piece.wait != nullptr)
      std::tie(piece.mechanism, piece.call) = std::pair(Mechanism::kDraining, piece.wait);
    add_to_its_like(piece, end - start - ours - loading, between_calls);
  }

  void add_to_its_like(const GapPiece& piece, Time length, Time between_calls) {
    if (length <= 0) return;
    const bool is_known = piece.mechanism.has_value();
    const auto magnitude = std::bit_width(static_cast<std::uint64_t>(between_calls)) / 3;
    LikePieces& like = pieces_[{piece.mechanism, site_of(piece.call),
                                is_known ? 0 : site_of(piece.before), is_known ? 0 : magnitude}];
    const auto time = static_cast<double>(length);
    like.gaps += like.last.gap != piece.gap ? 1 : 0;
    like.last = piece;
    like.time += time;
    like.time_at_timers += piece.is_at_timer ? time : 0;
    like.after_wait += piece.wait != nullptr ? time : 0;
    like.wait = piece.wait != nullptr ? piece.wait : like.wait;
    like.between_calls = std::max(like.between_calls, between_calls);
    if (is_known) return;
    const auto from = [&](Time instant) {
      return std::ranges::lower_bound(process_.host_samples, instant, {}, &HostSample::time);
    };
    for (const HostSample& sample :
         std::span(from(piece.interval.start), from(piece.interval.end))) {
      if (timeline_.profiler_overhead.contains(sample.time)) continue;
      const bool is_own = piece.call == nullptr || sample.thread == piece.call->thread;
      ++(is_own
             ? like.own_samples
             : like.other_samples)[{sample.state, has_line(sample.site) ? sample.site : kNoIndex}];
    }
  }

  // A slow stretch of host code varies so much that each length of it may be too rare to recur.
  void count_long_gaps_together() {
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint64_t> long_gaps;
    const auto place_of = [](const auto& key) {
      return std::pair(std::get<kCallInKey>(key), std::get<kCallBeforeInKey>(key));
    };
    for (const auto& [key, like] : pieces_)
      long_gaps[place_of(key)] += like.is_long() ? like.gaps : 0;
    for (auto& [key, like] : pieces_) {
      if (like.is_long()) like.gaps = long_gaps[place_of(key)];
    }
  }

  // In a loop's first and last rounds, another call comes before the same code, or after it.
  template <std::size_t kEnd>
  void count_ends_of_loops() {
    std::map<std::uint32_t, const LikePieces*> longest_by_line;
    for (const auto& [key, like] : pieces_) {
      const std::uint32_t site = std::get<kEnd>(key);
      if (!like.is_long() || like.gaps < stretches_.fewest_repeats || !has_line(site)) continue;
      const LikePieces*& longest = longest_by_line[process_.sites[site].frames[0].line];
      if (longest == nullptr || like.between_calls > longest->between_calls) longest = &like;
    }
    for (auto& [key, like] : pieces_) {
      const std::uint32_t site = std::get<kEnd>(key);
      if (!like.is_long() || !has_line(site)) continue;
      const LikePieces* usual = longest_by_line[process_.sites[site].frames[0].line];
      if (usual != nullptr && like.between_calls <= 2 * usual->between_calls)
        like.gaps = std::max(like.gaps, usual->gaps);
    }
  }

  // A thread of a pool is sampled only while it has something to do.
  static const LikePieces::Counts& samples_of(const LikePieces& like) {
    const auto has_lines = [](const LikePieces::Counts& counts) {
      return std::ranges::any_of(counts,
                                 [](const auto& entry) { return entry.first.second != kNoIndex; });
    };
    return like.own_samples.empty() ||
                   (!has_lines(like.own_samples) && has_lines(like.other_samples))
               ? like.other_samples
               : like.own_samples;
  }

  // JAX then goes over its arguments in native code, and launches a graph.
  [[nodiscard]] bool enters_jitted_function(const Site& sampled) const {
    return timeline_.framework == Framework::kJax && !sampled.callee.has_line() &&
           lines_with_graphs_.contains({sampled.frames[0].file, sampled.frames[0].line});
  }

  void add_by_samples(const LikePieces& like) {
    const bool may_dispatch = is_python_ && like.between_calls <= kLongestFrameworkDispatch;
    const Mechanism dispatching =
        2 * like.after_wait > like.time ? Mechanism::kDraining : Mechanism::kDispatching;
    const LikePieces::Counts& samples = samples_of(like);
    if (samples.empty()) {
      return add_row(like,
                     may_dispatch                    ? dispatching
                     : process_.host_samples.empty() ? Mechanism::kHostUnsampled
                                                     : Mechanism::kHostComputes,
                     1);
    }
    // Running native code gives its line only in some of its samples.
    double all = 0;
    std::map<HostState, std::pair<double, double>> counts;  // Of all, and of those with a line.
    for (const auto& [key, count] : samples) {
      all += count;
      counts[key.first].first += count;
      counts[key.first].second += key.second != kNoIndex ? count : 0;
    }
    for (const auto& [key, count] : samples) {
      const auto& [state, site] = key;
      const auto& [in_state, with_line] = counts[state];
      if (site == kNoIndex && with_line > 0) continue;
      const double share = in_state / all * (site == kNoIndex ? 1 : count / with_line);
      const auto gives_work = [&](const Location& at) {
        return lines_with_work_.contains({at.file, at.line});
      };
      // A framework may hand each operation to a thread of its own, and wait for that.
      const bool hands_over =
          state == HostState::kWaitingForLock && is_python_ && &samples == &like.other_samples;
      const bool is_on_line_of_work =
          site == kNoIndex || gives_work(process_.sites[site].frames[0]);
      const bool is_in_framework =
          site != kNoIndex && ((like.between_calls <= kLongestInFramework &&
                                prepares_launches(process_.sites[site], is_on_line_of_work)) ||
                               enters_jitted_function(process_.sites[site]));
      const bool dispatches =
          (((state == HostState::kRunning && may_dispatch) || hands_over) && is_on_line_of_work) ||
          (state == HostState::kRunning && is_in_framework);
      add_row(like, dispatches ? dispatching : mechanism_of(state), share,
              dispatches ? kNoIndex : site);
    }
  }

  HostRow& row_for(Mechanism mechanism, std::uint32_t site) {
    const std::optional<Location> location = timeline_.location_of(site);
    const Location at = location.value_or(Location{});
    const auto [entry, is_new] = index_of_row_.try_emplace(
        {mechanism, at.has_line() ? at.file : at.function, at.line}, account_.rows.size());
    if (is_new) account_.rows.push_back({{.mechanism = mechanism, .location = location}});
    return account_.rows[entry->second];
  }

  void add_row(const LikePieces& like, Mechanism mechanism, double share,
               std::uint32_t sampled = kNoIndex) {
    const bool recurs = like.gaps >= stretches_.fewest_repeats;
    if (!recurs && stretches_.drops_set_up && may_be_set_up(mechanism)) return;
    const Call* call = mechanism == Mechanism::kDraining && like.wait != nullptr ? like.wait
                       : like.last.call != nullptr                               ? like.last.call
                                                                                 : like.last.before;
    HostRow& row = row_for(mechanism, sampled != kNoIndex ? sampled : site_of(call));
    const double time = share * like.time;
    if (time > row.time / 2) {
      row.call = call;
      if (sampled != kNoIndex) name_callee(process_.sites[sampled], row);
    }
    row.time += time;
    row.gaps = std::max(row.gaps, like.gaps);
    row.after_wait += share * like.after_wait;
    if (like.wait != nullptr) row.wait = like.wait;
    if (recurs)
      row.recurring += time - (is_cost_of_calls(mechanism) ? share * like.time_at_timers : 0);
  }

  static void name_callee(const Site& site, HostRow& row) {
    row.sampled = &site;
    row.callee = !site.library.empty()   ? site.library
                 : site.model.has_line() ? site.model.function
                                         : site.callee.function;
  }

  // A copy beside a kernel costs nothing, and two copies at once share their time.
  void add_copies() {
    std::vector<Interval> runs;
    runs.reserve(process_.kernels.size());
    for (const KernelRun& run : process_.kernels) runs.push_back({run.start, run.end()});
    const IntervalSet without_kernels = stretches_.intervals.without(IntervalSet(std::move(runs)));
    const CeilingModel ceilings = timeline_.ceilings(timeline_.first_device());
    std::map<std::pair<Mechanism, std::uint32_t>, double> times;
    double sum = 0;
    std::vector<Interval> copies;
    for (const Work* work : stretches_.work) {
      for (const Transfer& copy : work->transfers(process_)) {
        const auto time = static_cast<double>(without_kernels.overlap(copy.start, copy.end()));
        if (time == 0) continue;
        copies.push_back({copy.start, copy.end()});
        sum += time;
        const Mechanism mechanism = !involves_host(copy.kind)         ? Mechanism::kCopyOnGpu
                                    : copy.bytes < kSmallestLargeCopy ? Mechanism::kSmallCopies
                                                                      : Mechanism::kLink;
        const double on_link = static_cast<double>(copy.bytes) /
                               ceilings.pinned_transfer(copy.kind == TransferKind::kUpload);
        const double staging =
            mechanism == Mechanism::kLink && copy.pageable ? std::max(time - on_link, 0.0) : 0;
        times[{mechanism, site_of(work->call)}] += time - staging;
        if (staging > 0) times[{Mechanism::kStaging, site_of(work->call)}] += staging;
      }
    }
    const auto copying =
        static_cast<double>(IntervalSet(std::move(copies)).overlap(without_kernels));
    for (const auto& [key, time] : times)
      row_for(key.first, key.second).time += time * copying / sum;
    account_.kernel_time =
        static_cast<double>(timeline_.gpu_busy.overlap(stretches_.intervals)) - copying;
  }

  // It falls on the calls first.
  void take_out_tracing() {
    double rest = timeline_.tracing_delay.added_during(stretches_.intervals) - known_tracing_;
    for (const bool of_calls : {true, false}) {
      const auto pays = [&](const HostRow& row) {
        return is_idle(row.mechanism) && is_cost_of_calls(row.mechanism) == of_calls;
      };
      double time = 0;
      for (const HostRow& row : account_.rows) time += pays(row) ? row.time : 0;
      if (rest <= 0 || time == 0) continue;
      const double share = std::min(rest / time, kMostTracingOfCalls);
      rest -= share * time;
      for (HostRow& row : account_.rows) {
        for (double* part : {&row.time, &row.recurring, &row.after_wait})
          *part *= pays(row) ? 1 - share : 1;
      }
    }
  }

  const Timeline& timeline_;
  const Process& process_;
  const Stretches& stretches_;
  bool is_python_;
  std::vector<std::uint32_t> sites_;  // For each call.
  std::set<Line> lines_with_work_;
  std::set<Line> lines_with_graphs_;
  std::map<std::tuple<std::optional<Mechanism>, std::uint32_t, std::uint32_t, std::uint64_t>,
           LikePieces>
      pieces_;
  std::map<std::tuple<Mechanism, std::string, std::uint32_t>, std::size_t> index_of_row_;
  double known_tracing_ = 0;  // It has records, and is in no row.
  HostAccount account_;
};

}  // namespace

std::vector<const HostRow*> HostAccount::recurring_rows(Mechanisms mechanisms) const {
  std::vector<const HostRow*> found;
  for (const HostRow& row : rows) {
    if (row.recurring > 0 && std::ranges::count(mechanisms, row.mechanism) > 0)
      found.push_back(&row);
  }
  std::ranges::stable_sort(found, std::greater(), &HostRow::recurring);
  return found;
}

double HostAccount::recurring(Mechanisms mechanisms) const {
  double sum = 0;
  for (const HostRow* row : recurring_rows(mechanisms)) sum += row->recurring;
  return sum;
}

ElapsedAccount HostAccount::summary() const {
  return {time, kernel_time, {rows.begin(), rows.end()}};
}

HostAccount account_for_host(const Timeline& timeline, const Stretches& stretches) {
  return HostAccountant(timeline, stretches).account();
}

}  // namespace bwprobe
