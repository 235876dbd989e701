#pragma once

#include <array>
#include <atomic>

#include "capture/encoding.h"
#include "capture/replay_plan.h"

// Between the launcher and a replayer. They send each other records over the replayer's standard
// input, which is a socket: a Job one way; samples, and then an Outcome, the other.

namespace bwprobe::replayer {

struct Job {
  static constexpr RecordType kType = static_cast<RecordType>(192);
  std::string journal;
  ReplayPlan plan;
  // Do only what needs no more than the plan's GPU, while another replayer is at work. Another job
  // follows.
  bool is_preparation = false;
  bool wants_counters = false;
  bool maps_all_memory = false;  // Also what no launch is seen to point to.
  bool may_move_memory = false;  // If its addresses are taken in this process.
  std::string launch_folder;     // Where the snapshot replayer saves the sampled launches.
  BWPROBE_FIELDS(journal, plan, is_preparation, wants_counters, maps_all_memory, may_move_memory,
                 launch_folder)
};

struct Timing {
  static constexpr RecordType kType = static_cast<RecordType>(193);
  LaunchKey launch;
  Time time = 0;
  BWPROBE_FIELDS(launch, time)
};

struct Outcome {
  static constexpr RecordType kType = static_cast<RecordType>(194);
  std::string problem;  // Empty if it got to the end.
  std::string remedy;
  bool may_be_own_fault = false;  // A kernel faulted, and some memory was left out or moved.
  bool lacks_addresses = false;   // Another process is likely to have them free.
  bool leaves_room = false;       // For another replay of the same calls.
  BWPROBE_FIELDS(problem, remedy, may_be_own_fault, lacks_addresses, leaves_room)
};

inline constexpr Time kTimeForAnyStep = 60 * kSecond;

// In a file that both map, so that the launcher sees what a replayer hung or died in.
struct Watch {
  std::atomic<Time> deadline = 0;
  std::array<char, 16 << 10> kernel{};  // Empty between launches.
};

// The snapshot replayer adds these to a launch's name in the folder: for its pieces, for its
// SavedLaunch, and for the reason why it has neither.
inline constexpr const char* kContentsEnding = ".contents";
inline constexpr const char* kLaunchEnding = ".launch";
inline constexpr const char* kRefusalEnding = ".refusal";

inline std::string name_in_folder(const LaunchKey& launch) {
  return std::to_string(std::hash<std::string>()(encoding::packed(launch)));
}

}  // namespace bwprobe::replayer
