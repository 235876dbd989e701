#pragma once

#include <bit>
#include <optional>
#include <vector>

#include "capture/outline.h"

// What the replayers saw of single launches.

namespace bwprobe {

// Names one launch of the timeline.
struct LaunchKey {
  std::string name;  // Mangled.
  Dim3 grid;
  Dim3 block;
  std::uint64_t ordinal = 0;  // Among the process's launches with this name, grid and block.
  bool in_graph = false;      // A graph's launches are counted apart from the others.
  BWPROBE_FIELDS(name, grid, block, ordinal, in_graph)

  bool operator==(const LaunchKey&) const = default;
  bool operator<(const LaunchKey& other) const {
    return std::tie(in_graph, name, grid, block, ordinal) <
           std::tie(other.in_graph, other.name, other.grid, other.block, other.ordinal);
  }
};

// The numbers are part of the file format. Percentages are of the unit's peak over the launch.
enum class Metric : std::uint8_t {
  kDurationNs = 0,
  kDramReadBytes = 1,
  kDramWriteBytes = 2,
  kOccupancyPercent = 3,
  kLoadEfficiencyPercent = 4,
  kStoreEfficiencyPercent = 5,
  kLoadSectors = 6,
  kStoreSectors = 7,
  kLoadBytes = 8,  // Asked for by global loads, wherever they were served from.
  kStoreBytes = 9,
  kL2ReadSectors = 10,
  kL2WriteSectors = 11,
  kWarpInstructions = 12,
  kThreadInstructions = 13,
  kIssuePercent = 14,
  kFmaPercent = 15,
  kAluPercent = 16,
  kFp64Percent = 17,
  kSpecialFunctionPercent = 18,
  kTensorPercent = 19,
  kL1Percent = 20,
  kSharedWavefronts = 21,
  kSharedConflicts = 22,
  kAtomicPercent = 23,  // Of the busiest L2 slice.
  kLocalLoads = 24,     // Warp instructions, as are the stores.
  kLocalStores = 25,
  kSmActivePercent = 26,  // The mean over the SMs of the time for which each had a warp.
  kSpecialFunctionInstructions = 27,
  kConstantPercent = 28,
  kTextureFilterPercent = 29,
  kTextureOutputPercent = 31,
  kL2Percent = 32,
  kL2RequestPercent = 33,  // Of the path from each L1 to L2.
  kHostSectors = 34,
  kMultiplyPercent = 35,     // The half of the FMA pipeline that also multiplies integers.
  kMemoryStallPercent = 37,  // Of the resident warps' time, as is the next.
  kBarrierStallPercent = 38,
  kFloatInstructions = 39,  // Of threads. Only on a chip that has no kMultiplyPercent.
};

struct MetricValue {
  Metric metric = Metric::kDurationNs;
  double value = 0;
  BWPROBE_FIELDS(metric, value)
};

struct CounterSample {
  static constexpr RecordType kType = RecordType::kCounterSample;
  LaunchKey launch;
  std::vector<MetricValue> values;
  std::uint32_t arguments = 0;  // Their digest, as in a launch's Call.
  BWPROBE_FIELDS(launch, values, arguments)

  // Empty where the chip has no such counter.
  [[nodiscard]] std::optional<double> get(Metric metric) const {
    for (const MetricValue& entry : values) {
      if (entry.metric == metric) return entry.value;
    }
    return std::nullopt;
  }
};

enum class Space : std::uint8_t { kGlobal, kShared, kLocal };
enum class Operation : std::uint8_t { kLoad, kStore, kAtomic };

struct Instruction {
  std::uint64_t offset = 0;  // From the kernel's first instruction.
  Space space = Space::kGlobal;
  Operation operation = Operation::kLoad;
  std::uint32_t width = 1;  // Bytes a thread.
  Location location;
  BWPROBE_FIELDS(offset, space, operation, width, location)
};

// One execution of an instruction by a warp.
struct Request {
  std::uint32_t lanes = 0;          // The mask of active lanes.
  std::uint64_t first = 0;          // The lowest active lane's address.
  std::vector<std::int64_t> steps;  // From each active lane's address to the next one's.
  BWPROBE_FIELDS(lanes, first, steps)

  [[nodiscard]] std::vector<std::uint64_t> addresses() const {
    std::vector<std::uint64_t> all{first};
    for (const std::int64_t step : steps)
      all.push_back(all.back() + static_cast<std::uint64_t>(step));
    return all;
  }
  // Each active lane, with its address.
  [[nodiscard]] std::vector<std::pair<std::uint32_t, std::uint64_t>> lane_addresses() const {
    std::vector<std::pair<std::uint32_t, std::uint64_t>> all;
    std::uint32_t rest = lanes;
    for (const std::uint64_t address : addresses()) {
      all.emplace_back(std::countr_zero(rest), address);
      rest &= rest - 1;
    }
    return all;
  }
};

// All that one warp did with one instruction.
struct InstructionTrace {
  std::uint32_t instruction = 0;
  std::uint64_t executions = 0;
  std::uint64_t active_lanes = 0;  // Summed over the executions.
  std::vector<Request> requests;   // The first few executions, then the last one.
  BWPROBE_FIELDS(instruction, executions, active_lanes, requests)
};

struct WarpTrace {
  std::uint64_t block = 0;  // Linear index in the grid.
  std::uint32_t warp = 0;   // Index in the block.
  std::vector<InstructionTrace> traces;
  BWPROBE_FIELDS(block, warp, traces)
};

struct Allocation {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  bool managed = false;
  bool on_host = false;
  BWPROBE_FIELDS(address, size, managed, on_host)

  [[nodiscard]] std::uint64_t end() const { return address + size; }
};

// The distinct bytes of global memory that a whole launch touched. Exact up to about 8000 sectors,
// and within about 1% beyond.
struct Footprint {
  bool is_measured = false;
  std::uint64_t read = 0;  // Before the launch itself wrote them.
  std::uint64_t written = 0;
  std::uint64_t touched = 0;
  std::uint64_t sectors_read = 0;
  std::uint64_t sectors_written = 0;
  std::uint64_t host_read = 0;  // Of `read`, those in the host's memory; and the same of `written`.
  std::uint64_t host_written = 0;
  std::uint64_t writing_blocks = 0;
  BWPROBE_FIELDS(is_measured, read, written, touched, sectors_read, sectors_written, host_read,
                 host_written, writing_blocks)
};

// The instructions of one kind that one source line became.
struct CodeSite {
  CodeKind kind{};
  std::uint64_t count = 0;
  Location location;
  BWPROBE_FIELDS(kind, count, location)
};

// The instructions that one source line ran.
struct LineCount {
  Location location;
  std::uint64_t instructions = 0;  // Of warps.
  std::uint64_t active_lanes = 0;  // Summed over those.
  BWPROBE_FIELDS(location, instructions, active_lanes)
};

// From 0.2, in place of a StallSample: where the instructions of a busy kernel come from.
struct LineSample {
  static constexpr RecordType kType = RecordType::kLineSample;
  LaunchKey launch;  // That of its CounterSample. The lines are those of a later launch.
  std::vector<LineCount> lines;
  std::vector<CodeSite> code;  // Counts each time that a warp ran an instruction.
  BWPROBE_FIELDS(launch, lines, code)
};

// Where the warps of one launch were, and what held them up, at regular times.
struct StallSample {
  static constexpr RecordType kType = RecordType::kStallSample;
  LaunchKey launch;  // That of its CounterSample.
  std::vector<Op> outline;
  std::vector<CodePlace> places;  // In order.
  std::vector<StallCount> counts;
  std::uint64_t in_callees = 0;  // Samples without an instruction, in functions compiled apart.
  BWPROBE_FIELDS(launch, outline, places, counts, in_callees)
};

struct AddressSample {
  static constexpr RecordType kType = RecordType::kAddressSample;
  LaunchKey launch;
  Location entry;  // Where the kernel begins.
  std::vector<Instruction> instructions;
  std::vector<WarpTrace> warps;         // Every sampled warp, even one that touched nothing.
  std::vector<Allocation> allocations;  // Those at or beside a sampled address, by address.
  bool incomplete = false;              // Some instructions did not fit the sampling buffer.
  // Every local-memory instruction in the kernel's code. The Sanitizer API reports no spills.
  std::vector<Instruction> local_instructions;
  std::uint32_t local_bytes = 0;  // Of each thread's stack frame.
  Location caller;                // The line of the Python script that the launch came from.
  std::uint32_t arguments = 0;    // Their digest, as in a launch's Call.
  Footprint footprint;
  std::vector<CodeSite> code;  // Counts each instruction once, however often it runs.
  Time replayed_time = 0;      // Unpatched. 0 if it was counted instead, or not timed.
  std::vector<Op> outline;     // Empty for a library's kernel.
  BWPROBE_FIELDS(launch, entry, instructions, warps, allocations, incomplete, local_instructions,
                 local_bytes, caller, arguments, footprint, code, replayed_time, outline)
};

// A kernel whose launches the replay left out.
struct UnreplayedKernel {
  static constexpr RecordType kType = RecordType::kUnreplayedKernel;
  // The numbers are part of the file format.
  enum class Reason : std::uint8_t { kWaits, kFaulted, kHung, kRefused, kNoRoom };

  std::string name;  // Mangled.
  Reason reason = Reason::kWaits;
  BWPROBE_FIELDS(name, reason)

  bool operator==(const UnreplayedKernel&) const = default;
};

}  // namespace bwprobe
