#pragma once

#include <cuda.h>

#include <cstdint>

// Gets CUPTI's records into the spool: often, in case the program is killed, and at its end.

namespace bwprobe::probe {

// Other work for the flusher's thread.
struct Chores {
  void (*often)() = [] {};
  void (*at_the_end)() = [] {};
  void (*once_idle)() = [] {};  // After that, if the GPU's work ends.
  // The program's end waits for as long as this grows.
  std::uint64_t (*progress)() = [] { return std::uint64_t{0}; };
};

void start_flusher(const Chores& chores = {});
void wait_for_contexts();
void note_context_created(CUcontext context);
void note_context_destroyed(CUcontext context);

}  // namespace bwprobe::probe
