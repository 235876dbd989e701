// The replayer of the counters view. It also times the launches that get no counters, as only a
// launch's time shows that it met the same data as in the program.

#include "capture/capture.h"
#include "probe/counters/backup.h"
#include "probe/counters/range_profiler.h"
#include "probe/counters/stall_sampler.h"
#include "probe/counters/stopwatch.h"
#include "probe/cuda/line_table.h"
#include "probe/cuda/outline.h"
#include "probe/failure.h"
#include "probe/replayer/serve.h"

namespace bwprobe::probe {
namespace {

using replayer::Due;
using replayer::Link;

constexpr int kSlowdownOfCounting = 20;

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
      : player_(player), profiler_(profiler), sampled_(plan.sampled), timed_(plan.timed) {}

  void on_launch(const Due& due) {
    const Pick* sampled = sampled_.find(due);
    const Pick* timed = sampled != nullptr ? sampled : timed_.find(due);
    has_run_ = false;
    try {
      if (sampled != nullptr && is_allowed_) count(due, *sampled);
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
  [[nodiscard]] bool is_allowed() const { return is_allowed_; }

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
    Link::send(CounterSample{pick.launch, profiler_.count(mode, restore, [&] { run(due, pick); }),
                             pick.arguments});
    has_counted_ = true;
  }

  replayer::Player& player_;
  RangeProfiler& profiler_;
  Backup backup_;
  replayer::Picks sampled_;
  replayer::Picks timed_;
  bool is_allowed_ = true;
  bool has_counted_ = false;
  bool has_run_ = false;  // The launch whose turn it is.
};

// Gives whether counters can be had.
bool count(replayer::Player& player, const replayer::Job& job, RangeProfiler& profiler) {
  Counting counting(player, job.plan, profiler);
  player.play(job, {.on_launch = std::bind_front(&Counting::on_launch, &counting),
                    .before_allocation = std::bind_front(&Counting::before_allocation, &counting)});
  return counting.is_allowed();
}

// In a pass of its own, since changing between the profiler and the sampler takes 0.26 s each time.
// A kernel that has been profiled or timed gets no samples until its module is loaded again.
void sample_stalls(replayer::Player& player, replayer::Job job) try {
  job.plan.sampled.clear();
  job.plan.timed.clear();
  player.rewind();
  StallSampler sampler(player.context(), job.plan.device);
  const replayer::Picks picks(job.plan.stalled);
  player.play(job, {[&](const Due& due) {
                const Pick* pick = picks.find(due);
                if (pick == nullptr) return player.run(due);
                const std::string& name = due.kernel.name();
                StallSample sample = sampler.sample(
                    pick->launch, linked_functions(due.kernel.cubin, name), pick->time,
                    [&] { player.run(due, pick->sm_count, kSlowdownOfCounting); });
                sample.outline = outline_of(due.kernel.cubin, name, job.plan.device.compute_major);
                sample.places = LineTable(due.kernel.cubin, name).places();
                if (!sample.outline.empty()) Link::send(sample);
              }});
} catch (const Failure& failure) {
  Link::send(Loss{View::kCounters, std::string("no stalls could be sampled: ") + failure.what(),
                  failure.remedy});
}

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
                      if (!count(player, job, profiler) || job.plan.stalled.empty()) return;
                      profiler.disable();
                      sample_stalls(player, job);
                    }});
}
