#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyzers/account.h"
#include "analyzers/device/ceiling_model.h"
#include "analyzers/kernels/access_pattern.h"
#include "analyzers/kernels/arrays.h"
#include "analyzers/kernels/cost_model.h"
#include "analyzers/kernels/in_flight.h"
#include "analyzers/kernels/occupancy.h"
#include "analyzers/kernels/stall_profile.h"
#include "analyzers/kernels/traffic.h"
#include "analyzers/ops/op_calls.h"
#include "analyzers/timeline/timeline.h"

namespace bwprobe {

// From this factor on, a gain is worth a warning.
inline constexpr double kWorthwhile = 1.15;
// Up to this factor above a floor, a kernel is near it. Tuned kernels often are, and are right to
// be.
inline constexpr double kNear = 1.35;
// A unit that is busy for this share of a launch is what bounds it.
inline constexpr double kSaturated = 0.6;

// A gain of less than this is lost in the cost of launching.
inline constexpr double kLeastSavedNs = 2 * kRampNs;

// Below this, the ramp is too much of a launch for its bandwidth to be judged.
inline constexpr double kTooShortNs = 4 * kRampNs;

// What a group of launches has in common with its like in another process.
using KernelIdentity = std::tuple<std::string_view, Dim3, Dim3, bool, std::string_view>;

// All that is known of a group of launches. Times are nanoseconds for one launch.
struct KernelProfile {
  KernelProfile(const Timeline& of, const KernelGroup& launches, const KernelOperator& called_in);

  [[nodiscard]] const KernelShape& shape() const { return *group->shape; }
  [[nodiscard]] KernelIdentity identity() const {
    return {shape().name, shape().grid, shape().block, shape().in_graph,
            timeline->ranges[group->range].path};
  }
  // "mul" for a framework's general kernel; for any other, its bare name.
  [[nodiscard]] std::string operation() const;
  [[nodiscard]] bool is_triton() const;
  [[nodiscard]] double threads() const;
  [[nodiscard]] std::optional<double> metric(Metric which) const;
  // A percentage counter, as a fraction.
  [[nodiscard]] std::optional<double> share(Metric which) const;
  // Measured if possible, else worked out from the sampled addresses.
  [[nodiscard]] std::optional<double> efficiency(Operation operation) const;
  // These are in the user's code. Its first line, or else where it is launched.
  [[nodiscard]] std::optional<Location> location() const;
  [[nodiscard]] std::optional<Location> launch_location() const;
  [[nodiscard]] std::optional<Location> location_of(const Instruction& instruction) const {
    return line_or_whole(instruction.location);
  }
  [[nodiscard]] std::optional<Location> line_or_whole(const Location& line) const;

  [[nodiscard]] bool is_deep_in_library(const InstructionStats& access) const {
    return stalls && stalls->is_deep_in_library(access.instruction->offset / kOpBytes);
  }

  // Empty if no view has it.
  [[nodiscard]] const std::vector<Op>& outline() const;
  // Its notable instructions: as often as they ran if its lines were counted, else each once.
  [[nodiscard]] std::span<const CodeSite> code() const;
  // How many of those are of this kind, and the user's line with most of them.
  [[nodiscard]] double count_in_code(CodeKind kind) const;
  [[nodiscard]] std::optional<Location> location_in_code(CodeKind kind) const;

  // What its busiest pipeline needs; 0 without counters.
  [[nodiscard]] double arithmetic_floor() const { return costs.most_of(kArithmetic); }
  // The least that the launch could take with the instructions that it has.
  [[nodiscard]] double floor() const {
    return std::min(std::max(memory_floor, arithmetic_floor()), time);
  }
  // The same if each thread keeps moving as few bytes as now.
  [[nodiscard]] double floor_with_same_threads() const {
    return std::max(memory_floor_with_same_threads(), floor());
  }
  [[nodiscard]] double memory_floor_with_same_threads() const;
  [[nodiscard]] bool is_at_ceiling() const { return time <= kWorthwhile * memory_floor; }
  // What all its launches together spent waiting for pages of managed memory.
  [[nodiscard]] double time_in_page_faults() const;
  // Whether the next launch finds this one's data still in L2.
  [[nodiscard]] bool runs_from_cache() const;

  const Timeline* timeline;
  const KernelGroup* group;
  const Device* device;
  CeilingModel ceilings;
  Rates rates;
  Occupancy occupancy;
  std::string signature;  // Demangled, with its parameters.
  std::string name;
  std::string library;  // Empty if the kernel is the program's own.
  KernelOperator in_operator;
  double time;
  bool has_own_time;  // Otherwise it waited for pages, or `time` is only a lower bound.
  bool is_debug_build;

  std::vector<InstructionStats> instructions;
  std::vector<AccessPattern> patterns;
  std::vector<ArrayTraffic> arrays;
  std::optional<KernelTraffic> traffic;
  std::optional<StallProfile> stalls;
  // How often each line and each notable instruction ran. Empty if no view tells.
  std::vector<LineCount> counted_lines;
  std::vector<CodeSite> counted_code;

  double ceiling = 0;  // GB/s, for its mix of reads and writes and its working set.
  bool has_ceiling_of_l2 = false;
  double memory_floor = 0;  // Its useful bytes at the ceiling, and the start of a launch.
  CostModel costs;          // Empty without `traffic`.
  std::optional<InFlight> in_flight;
  Account account;

 private:
  void find_limits();
  void count_lines();
};

}  // namespace bwprobe
