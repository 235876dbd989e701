#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "capture/basics.h"
#include "capture/device.h"
#include "capture/followed_work.h"
#include "capture/samples.h"
#include "capture/timeline.h"

namespace bwprobe {

enum class Ending : std::uint8_t { kExited, kSignalled, kTimedOut, kInterrupted };

// How long one view took: the program's run for the timeline, and the replays for the others.
struct Run {
  View view = View::kTimeline;
  Time duration = 0;
  BWPROBE_FIELDS(view, duration)
};

struct Recording {
  static constexpr RecordType kType = RecordType::kRecording;
  std::string tool_version;
  std::vector<std::string> command;
  std::string directory;    // Source paths under it are shown relative to it.
  std::vector<View> views;  // Those asked for; the losses say what did not work.
  Time start = 0;           // Of the program's run, as are the next three.
  Time duration = 0;
  Ending ending = Ending::kExited;
  std::int32_t status = 0;  // The exit status or the signal.
  std::string repository;   // The root of the git work tree that holds the sources, if one does.
  std::vector<Run> runs;
  std::uint32_t toolkit_version =
      0;                     // The newest whose calls were all seen, as CUDA_VERSION; 0 if unknown.
  bool is_replayed = false;  // The samples are of a replay. In 0.2 they were of further runs.
  Time stall_sampling = 0;   // A part of the counters' run.
  // If it is of a window, to which `start` and `duration` then belong: how long the job had run.
  Time time_before_window = 0;
  BWPROBE_FIELDS(tool_version, command, directory, views, start, duration, ending, status,
                 repository, runs, toolkit_version, is_replayed, stall_sampling, time_before_window)

  [[nodiscard]] bool is_cut_short() const { return ending != Ending::kExited || status != 0; }
  [[nodiscard]] bool failed() const { return is_cut_short() && ending != Ending::kTimedOut; }
  [[nodiscard]] bool asked_for(View view) const {
    return std::find(views.begin(), views.end(), view) != views.end();
  }
};

// Completes "the program ...".
std::string describe_ending(const Recording& recording);

struct OutputLine {
  static constexpr RecordType kType = RecordType::kOutputLine;
  Time time = 0;  // When it reached the launcher, so no earlier than it was printed.
  std::string text;
  BWPROBE_FIELDS(time, text)
};

// Something that could not be collected.
struct Loss {
  static constexpr RecordType kType = RecordType::kLoss;
  View view = View::kTimeline;
  std::string what;
  std::string remedy;
  bool is_side_effect = false;  // Only from 0.2: a further run may have left a trace.
  bool hides_work = false;      // Kernels may have run that the timeline lacks.
  BWPROBE_FIELDS(view, what, remedy, is_side_effect, hides_work)

  static Loss of_work(std::string what, std::string remedy) {
    return {.what = std::move(what), .remedy = std::move(remedy), .hides_work = true};
  }
  static Loss of_dropped_records() {
    return of_work("CUPTI dropped records, so some kernels or copies are missing",
                   "record it again to have its timers and its step judged");
  }

  bool operator==(const Loss&) const = default;
};

struct Capture {
  Recording recording;
  std::vector<OutputLine> output;
  std::vector<Loss> losses;
  std::vector<Ceilings> ceilings;
  std::vector<CounterSample> counter_samples;  // By launch, as are the next.
  std::vector<AddressSample> address_samples;
  std::vector<Process> processes;
  std::vector<TracingCost> tracing_costs;   // At most one.
  std::vector<LineSample> line_samples;     // By launch.
  std::vector<FollowedWork> followed_work;  // In the order of issue.
  std::vector<UnreplayedKernel> unreplayed_kernels;
  std::vector<StallSample> stall_samples;  // By launch.

  template <class Self>
  static auto tables(Self& c) {
    return std::tie(c.output, c.losses, c.ceilings, c.counter_samples, c.address_samples,
                    c.tracing_costs, c.line_samples, c.followed_work, c.unreplayed_kernels,
                    c.stall_samples);
  }
};

}  // namespace bwprobe
