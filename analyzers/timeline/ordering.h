#pragma once

#include <memory>
#include <vector>

#include "analyzers/timeline/work.h"

// What is ordered before what, by CUDA's rules and not by what happened to finish.

namespace bwprobe {

// How far each stream must have got before some point is reached: a vector clock. It leaves out
// what the host had already waited for.
class Frontier {
 public:
  [[nodiscard]] bool covers(const Work& work) const {
    return position_of(work.call->stream) >= work.position;
  }
  [[nodiscard]] std::uint32_t position_of(std::uint32_t stream) const;
  void advance(std::uint32_t stream, std::uint32_t position);

  std::vector<std::pair<std::uint32_t, std::uint32_t>> positions;  // By stream.
};

// Two events whose elapsed time the program asked for.
struct EventPair {
  const Call* start;  // The calls that recorded them.
  const Call* stop;
  const Call* query;
  std::shared_ptr<const Frontier> before_stop;
};

// Fills in the ordering fields of `work`, and gives the event pairs.
std::vector<EventPair> order_work(const Process& process, std::vector<Work>& work);

}  // namespace bwprobe
