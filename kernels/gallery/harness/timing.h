#pragma once

#include <cuda_runtime_api.h>

#include <functional>

namespace bwprobe::gallery {

inline constexpr int kRepeats = 10;
inline constexpr int kFewRepeats = 3;  // For launches that take milliseconds.

class Event {
 public:
  Event();
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  void record(cudaStream_t stream = nullptr);

  // Waits for this event, then gives the time from `start` to it.
  double milliseconds_since(const Event& start) const;

 private:
  cudaEvent_t event_ = nullptr;
};

// Runs `work` once and waits for it, so that loading its code is not timed later.
void warm_up(const std::function<void()>& work);

// The mean milliseconds of one call of `launch`, which must put its work on `stream`.
double time_on_gpu(const std::function<void()>& launch, int repeats = kRepeats,
                   cudaStream_t stream = nullptr);

// The milliseconds of the whole loop step(0) ... step(steps - 1), host and GPU work alike.
// step(0) runs once more beforehand, as the warm-up.
double time_on_host(const std::function<void(int)>& step, int steps);

}  // namespace bwprobe::gallery
