#pragma once

#include <cuda.h>

#include <string>

#include "probe/counters/line_counts.h"

namespace bwprobe::probe {

// Counts how often each instruction runs in the launches that are made while it lives, by patching
// their code. No RangeProfiler may exist meanwhile.
class InstructionCounter {
 public:
  explicit InstructionCounter(CUcontext context);
  InstructionCounter(const InstructionCounter&) = delete;
  InstructionCounter& operator=(const InstructionCounter&) = delete;
  ~InstructionCounter();

  // Waits for the GPU.
  [[nodiscard]] InstructionCounts read(const std::string& kernel) const;

 private:
  CUcontext context_;
  std::uint64_t warps_metric_ = 0;
  std::uint64_t lanes_metric_ = 0;
};

}  // namespace bwprobe::probe
