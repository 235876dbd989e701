#include "probe/counters/replay_safety.h"

#include "probe/counters/range_profiler.h"
#include "probe/guest/guest.h"

namespace bwprobe::probe {

std::vector<CUpti_CallbackId> ReplaySafety::calls() const {
  std::vector<CUpti_CallbackId> all = for_threads_;
  all.insert(all.end(), for_others_.begin(), for_others_.end());
  return all;
}

void ReplaySafety::note_call(CUpti_CallbackId id) {
  if (std::ranges::count(for_threads_, id) > 0) threads_can_write_ = true;
  if (std::ranges::count(for_others_, id) > 0) others_can_write_ = true;
}

const char* ReplaySafety::why_not() const {
  if (others_can_write_ || contexts_ > 1)
    return "that could undo what another process or context writes meanwhile";
  if (threads_can_write_ && guest::has_other_threads())
    return "that could undo what another thread writes to pinned or managed memory";
  return has_room_to_replay() ? nullptr : "too little GPU memory is free";
}

}  // namespace bwprobe::probe
