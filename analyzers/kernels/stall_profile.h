#pragma once

#include <map>
#include <vector>

#include "capture/samples.h"

namespace bwprobe {

// The time that warps spent on one instruction, or waiting for it.
struct Wait {
  enum class For : std::uint8_t {
    kIssue,        // Its turn, and its pipeline.
    kResult,       // Or its end, if it is a store or a barrier.
    kMemoryQueue,  // Room in the queue of the accesses that leave the SM.
    kSharedQueue,  // Or in that of shared memory, special functions and special registers too.
    kFetch,
  };
  std::uint32_t op;
  For reason;
  double share;  // Of all the warps' time.
};

// A launch's stall samples, each led back from the instruction that waits to the one that it waits
// for.
class StallProfile {
 public:
  struct Origin {
    const CodePlace* place;  // Null if there is none.
    std::string_view callee;
    double share;
  };

  // `costs` has, for each access that was sampled, how likely it is to be the slowest of several.
  StallProfile(const StallSample& sample, double warp_instructions,
               const std::map<std::uint32_t, double>& costs);

  [[nodiscard]] const std::vector<Op>& ops() const { return sample_->outline; }
  [[nodiscard]] const std::vector<Wait>& waits() const { return waits_; }
  // Otherwise it is in a function that was compiled apart, and its executions are not known.
  [[nodiscard]] bool has_samples_of(std::uint64_t op) const { return op < sampled_ops_; }
  // By warps.
  [[nodiscard]] double executions(std::uint32_t op) const { return executions_[op]; }
  [[nodiscard]] double executions_of(OpKind kind) const;
  // Its line or, for a subroutine that is not the user's, those of its calls.
  [[nodiscard]] std::vector<Origin> origins(std::uint32_t op) const;
  // Whether it is part of a library's own algorithm, which the user cannot edit.
  [[nodiscard]] bool is_deep_in_library(std::uint64_t op) const;
  // Whether it is in one of the compiler's own subroutines.
  [[nodiscard]] bool is_in_subroutine(std::uint32_t op) const;

 private:
  std::vector<std::uint32_t> find_far_calls();
  void count_executions(double warp_instructions);
  void lead_back(const StallCount& count, double share,
                 const std::map<std::uint32_t, double>& costs);
  // The nearest on each path to `op` that `ends_path`, and those before it that are `wanted`.
  template <class Wanted, class EndsPath>
  std::vector<std::uint32_t> search_back(std::uint32_t op, Wanted wanted, EndsPath ends_path);
  [[nodiscard]] const CodePlace* place_of(std::uint32_t op) const;

  const StallSample* sample_;
  std::size_t sampled_ops_;
  std::multimap<std::uint32_t, std::uint32_t> jumps_to_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> calls_;  // By their subroutine's start.
  // The instructions of each library function, by the line that calls it.
  std::map<std::pair<std::string_view, std::uint32_t>, std::uint32_t> inlined_lengths_;
  std::vector<double> executions_;
  std::vector<Wait> waits_;
  std::vector<std::uint32_t> visited_in_;  // The last search that came to each instruction.
  std::uint32_t searches_ = 0;
};

}  // namespace bwprobe
