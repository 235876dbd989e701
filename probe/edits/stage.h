#pragma once

#include <functional>
#include <stdexcept>

#include "probe/edits/kernel.h"

// What the timer and the checker of edits both do.

namespace bwprobe::replay {

// A launch faulted or did not end. The GPU takes no more work from this process.
struct LaunchFailure : std::runtime_error {
  LaunchFailure(const std::string& what, CUresult code) : std::runtime_error(what), result(code) {}
  CUresult result;  // CUDA_ERROR_NOT_READY if it did not end.
};

// Waits for what `queue` gives the GPU.
void run_within(Time limit, const std::function<void()>& queue);

// The saved launch on a GPU like its own, with its memory at the addresses that it had.
struct Stage {
  // `copies_of_shadows` is the room that the caller will take, in copies of the saved memory.
  Stage(const ReplayJob& of, Memory::Copies copies, double copies_of_shadows);

  [[nodiscard]] Kernel load(const Candidate& candidate) const;

  const ReplayJob& job;
  SnapshotReader file;
  const SavedLaunch& saved;
  Device device;
  Memory memory;
  Kernel original;
  std::set<std::size_t> untouched_variables;
};

// The whole of a program that is run as `PROGRAM JOB OUTCOME`. The stage is never destroyed, as
// freeing memory would wait for a kernel that hangs.
int serve(int argc, char** argv, void (*work)(const ReplayJob& job, ReplayOutcome& outcome));

}  // namespace bwprobe::replay
