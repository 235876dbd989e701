// The replayer of the counters view. It also times the launches that get no counters, as only a
// launch's time shows that it met the same data as in the program.

#include "capture/capture.h"
#include "probe/counters/backup.h"
#include "probe/counters/instruction_counter.h"
#include "probe/counters/range_profiler.h"
#include "probe/counters/stopwatch.h"
#include "probe/cuda/cubin.h"
#include "probe/failure.h"
#include "probe/replayer/serve.h"

namespace bwprobe::probe {
namespace {

using replayer::Due;
using replayer::Link;

constexpr int kSlowdownOfCounting = 20;
// After each count of lines, the profiler takes 0.15 s to set up again.
constexpr std::size_t kMostLineSamples = 4;

bool is_busy_with_instructions(const CounterSample& sample) {
  constexpr double kBusyPercent = 50;
  using enum Metric;
  return std::ranges::any_of(std::array{kIssuePercent, kAluPercent, kMultiplyPercent, kFp64Percent,
                                        kSpecialFunctionPercent, kConstantPercent},
                             [&](Metric metric) { return sample.get(metric) >= kBusyPercent; });
}

// CUPTI's own passes take a second for each kernel of a program that has loaded a framework's many
// modules, and ours a tenth of that.
CUpti_ProfilerReplayMode replay_mode(const replayer::Player& player) {
  constexpr std::size_t kFewModules = 8;
  return player.count_modules() <= kFewModules && has_room_for_cuptis_backup() ? CUPTI_KernelReplay
                                                                               : CUPTI_UserReplay;
}

class Counting {
 public:
  Counting(replayer::Player& player, const ReplayPlan& plan, RangeProfiler& profiler)
      : player_(player),
        profiler_(profiler),
        sampled_(plan.sampled),
        timed_(plan.timed),
        by_line_(plan.counted_by_line) {}

  void on_launch(const Due& due) {
    const Pick* sampled = sampled_.find(due);
    const Pick* timed = sampled != nullptr ? sampled : timed_.find(due);
    const Pick* by_line = by_line_.find(due);
    has_run_ = false;
    try {
      if (sampled != nullptr && is_allowed_) {
        count(due, *sampled);
      } else if (by_line != nullptr && busy_.contains(by_line->launch)) {
        count_by_line(due, *by_line);
      }
    } catch (const Failure& failure) {
      Link::send(Loss{View::kCounters, failure.what(), failure.remedy});
      // What stops the first would stop them all.
      is_allowed_ = has_counted_;
      profiler_.disable();
    } catch (...) {
      profiler_.disable();
      throw;
    }
    if (has_run_) return;
    if (timed == nullptr) return player_.run(due);
    Link::send(replayer::Timing{timed->launch, time_of_kernel([&] { run(due, *timed); })});
  }

  void before_allocation(std::uint64_t bytes) { backup_.make_room_for(bytes); }

 private:
  void run(const Due& due, const Pick& pick) {
    has_run_ = true;
    player_.run(due, pick.sm_count, kSlowdownOfCounting);
  }

  void count(const Due& due, const Pick& pick) {
    const CUpti_ProfilerReplayMode mode = replay_mode(player_);
    // Without room for one, each pass gets what the one before has left.
    const bool has_backup = mode == CUPTI_UserReplay && backup_.save(player_.memory(), due.kernel);
    const auto restore = [&] {
      if (has_backup) backup_.restore();
    };
    const CounterSample sample{pick.launch, profiler_.count(mode, restore, [&] { run(due, pick); }),
                               pick.arguments};
    Link::send(sample);
    has_counted_ = true;
    if (is_busy_with_instructions(sample) && has_line_table(due.kernel.cubin) &&
        busy_.size() < kMostLineSamples)
      busy_.insert(pick.launch);
  }

  void count_by_line(const Due& due, const Pick& pick) {
    profiler_.disable();
    const InstructionCounter counter(player_.context());
    run(due, pick);
    Link::send(count_lines(pick.launch, due.kernel.cubin, counter.read(pick.launch.name)));
  }

  replayer::Player& player_;
  RangeProfiler& profiler_;
  Backup backup_;
  replayer::Picks sampled_;
  replayer::Picks timed_;
  replayer::Picks by_line_;
  std::set<LaunchKey> busy_;
  bool is_allowed_ = true;
  bool has_counted_ = false;
  bool has_run_ = false;  // The launch whose turn it is.
};

// It is tried again, and its failure reported, if the plan needs it.
template <class Step>
void try_ahead(Step step) try {
  step();
} catch (const Failure&) {
}

}  // namespace
}  // namespace bwprobe::probe

int main(int argc, char** argv) {
  using namespace bwprobe::probe;
  using namespace bwprobe::replayer;
  RangeProfiler profiler;
  return serve(argc, argv,
               {.warm_up = [&] { try_ahead([&] { profiler.warm_up(); }); },
                .prepare =
                    [&](const Player& player, const Job& job) {
                      if (job.wants_counters)
                        try_ahead([&] { profiler.prepare(replay_mode(player)); });
                    },
                .play =
                    [&](Player& player, const Job& job) {
                      Counting counting(player, job.plan, profiler);
                      player.play(job,
                                  {.on_launch = std::bind_front(&Counting::on_launch, &counting),
                                   .before_allocation =
                                       std::bind_front(&Counting::before_allocation, &counting)});
                    }});
}
