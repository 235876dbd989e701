// usage: bwprobe-edits JOB OUTCOME
// Launches a saved kernel and its edits in turns, in NVTX ranges, for the views to time and sample.

#include <nvtx3/nvToolsExt.h>

#include "probe/edits/stage.h"

namespace bwprobe::replay {
namespace {

// So that each finds L2 as its own last launch left it.
constexpr int kWarmLaunchesInARow = 3;

class Range {
 public:
  explicit Range(const std::string& name) { nvtxRangePushA(name.c_str()); }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() { nvtxRangePop(); }
};

class Timer {
 public:
  explicit Timer(const ReplayJob& job)
      : stage_(job, Memory::Copies::kBefore, 0),
        flushed_bytes_(2 * std::size_t{stage_.device.l2_bytes}),
        flush_(flushed_bytes_) {
    for (const Candidate& candidate : job.candidates) edits_.push_back(stage_.load(candidate));
  }

  void run() const {
    stage_.memory.restore(Memory::Part::kAll, stage_.original.variables());
    for (const Kernel& edit : edits_) {
      if (!edit.variables().empty()) stage_.memory.restore(Memory::Part::kAll, edit.variables());
    }
    for (const bool is_cold : {false, true}) {
      const Range state(is_cold ? kColdRange : kWarmRange);
      for (std::uint32_t round = 0; round < stage_.job.rounds; ++round) {
        time(stage_.original, kOriginalRange, is_cold);
        for (std::size_t i = 0; i < edits_.size(); ++i)
          time(edits_[i], range_of_candidate(i), is_cold);
      }
    }
  }

 private:
  void time(const Kernel& kernel, const std::string& name, bool is_cold) const {
    run_within(stage_.job.limit, [&] {
      for (int i = 0; i < (is_cold ? 1 : kWarmLaunchesInARow); ++i) {
        stage_.memory.restore(stage_.job.restores_all ? Memory::Part::kAll : Memory::Part::kUpdated,
                              kernel.variables());
        if (is_cold) BWPROBE_DRIVER(cuMemsetD8Async, flush_.at(), 0, flushed_bytes_, nullptr);
        const Range range(name);
        kernel.launch();
      }
    });
  }

  Stage stage_;
  std::vector<Kernel> edits_;
  std::size_t flushed_bytes_;
  probe::DeviceMemory flush_;
};

void time_edits(const ReplayJob& job, ReplayOutcome& outcome) {
  try {
    static const Timer* const timer = new Timer(job);
    timer->run();
  } catch (const LaunchFailure& failure) {
    outcome = {ReplayFailure::kEditFailed,
               std::string("while it was timed, a launch ") + failure.what()};
  }
}

}  // namespace
}  // namespace bwprobe::replay

int main(int argc, char** argv) {
  return bwprobe::replay::serve(argc, argv, bwprobe::replay::time_edits);
}
