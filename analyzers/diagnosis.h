#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzers/account.h"
#include "analyzers/finding.h"
#include "analyzers/metrics.h"
#include "capture/capture.h"

// All that a report shows. Times are in nanoseconds, bandwidths in GB/s, shares from 0 to 1.

namespace bwprobe {

struct GpuSummary {
  std::string name;
  double peak_bandwidth = 0;
  std::optional<double> copy_ceiling;
  std::uint32_t capped_clock_khz = 0;
};

// From the program's first CUDA call to its last, summed over its processes. The parts do not
// overlap.
struct TimeBreakdown {
  double kernels = 0;
  double copies = 0;  // And memsets.
  double allocation = 0;
  double start_up = 0;  // Creating the context, loading and compiling code.
  double idle = 0;

  [[nodiscard]] double total() const { return kernels + copies + allocation + start_up + idle; }
  TimeBreakdown operator+(const TimeBreakdown& more) const {
    return {kernels + more.kernels, copies + more.copies, allocation + more.allocation,
            start_up + more.start_up, idle + more.idle};
  }
};

// What the program asked of the GPU. Unlike its times, these are the same on every run.
struct WorkCounts {
  std::uint64_t launches = 0;
  std::uint64_t copies = 0;  // Between the host and the GPU, as are the bytes.
  std::uint64_t copied_bytes = 0;
  std::uint64_t pageable_bytes = 0;
  std::uint64_t allocations = 0;
  std::uint64_t prefetches = 0;
  std::uint64_t waits = 0;
  std::uint64_t other_transfers = 0;  // Memsets, and copies within the GPU.
  std::uint64_t streams = 0;

  bool operator==(const WorkCounts&) const = default;
  WorkCounts operator+(const WorkCounts& more) const {
    return {launches + more.launches,
            copies + more.copies,
            copied_bytes + more.copied_bytes,
            pageable_bytes + more.pageable_bytes,
            allocations + more.allocations,
            prefetches + more.prefetches,
            waits + more.waits,
            other_transfers + more.other_transfers,
            streams + more.streams};
  }
};

// What holds the GPU up, but varies a little from run to run and so cannot be in WorkCounts.
struct Interruptions {
  double module_loads = 0;
  double event_waits = 0;  // With the queries that found their event complete.
  double migrated_bytes = 0;

  Interruptions operator+(const Interruptions& more) const {
    return {module_loads + more.module_loads, event_waits + more.event_waits,
            migrated_bytes + more.migrated_bytes};
  }
};

// What one launch does, as far as it does not depend on how long it takes. From the sampled warps.
struct KernelCounts {
  double requested_bytes = 0;
  double global_requests = 0;
  double global_sectors = 0;
  double shared_wavefronts = 0;
  double bank_conflicts = 0;
  double local_requests = 0;
  double active_lanes = 0;
};

enum class Verdict : std::uint8_t {
  kNotSampled,
  kAtCeiling,
  kNearCeiling,
  kArithmeticBound,
  kCacheBound,
  kTooShort,
  kSlow,  // A finding says why.
  kSlowUnexplained,
};

// What one line of a kernel's source does in one launch.
struct LineCost {
  Location location;  // Without a line, for all the code that is not the user's.
  double bytes = 0;   // Asked for from global memory.
  double sectors = 0;
  double wasted_sectors = 0;
  double bank_conflicts = 0;
  std::optional<double> instructions;  // Of warps.
  double share_of_time = 0;
};

struct SourceView {
  std::vector<LineCost> lines;                // By file and line. Empty if none is the user's.
  std::optional<double> share_of_bytes_seen;  // Only if the sampled warps missed most.
};

// The launches of one kernel with one shape in one range.
struct KernelRow {
  std::string name;
  std::string full_name;
  std::string operation;  // See operation_name().
  std::string shapes;  // The operation with its operands, if it is a library's and always the same.
  std::string range;
  Dim3 grid;
  Dim3 block;
  std::uint32_t registers = 0;
  std::uint32_t shared_bytes = 0;
  std::optional<Location> location;
  std::string library;  // The one whose kernel it is, if not the program's own.
  bool in_graph = false;
  bool has_best_block = false;  // Of the sizes that the program tries for the same work.
  Time first_launch = 0;
  std::uint64_t launches = 0;
  double total_time = 0;
  double share_of_kernel_time = 0;
  // Of `total_time`: what a finding's fix saves or, where no fix is known, its time above its
  // floor.
  std::optional<double> lost_time;
  double time = 0;    // Of a steady-state launch, as is all below.
  double spread = 0;  // The launches' interquartile range, as a share of `time`.

  std::optional<double> useful_bytes;
  std::optional<double> bandwidth;  // Of the useful bytes.
  std::optional<double> ceiling;
  std::optional<double> flops;  // In GFLOP/s, by its operands' shapes.
  std::optional<double> dram_bytes;
  std::optional<double> dram_bandwidth;
  std::optional<double> load_efficiency;
  std::optional<double> store_efficiency;
  std::optional<double> sectors_per_request;  // Of global loads and stores, in the sampled warps.
  std::optional<double> occupancy;            // Achieved.
  double theoretical_occupancy = 0;
  std::optional<double> warp_instructions;
  std::optional<KernelCounts> counts;
  std::optional<WarpPicture> picture;  // Of its costliest access to global memory.
  bool is_derived = false;  // Bytes and efficiencies are scaled up from sampled addresses.

  Verdict verdict = Verdict::kNotSampled;
  std::string finding_id;          // Of its cause, if the verdict is kSlow.
  std::string verdict_text;        // For people: a few words, or that id.
  std::string limit;               // The id of the resource that bounds it; empty if unknown.
  std::string limit_text;          // Its name for people.
  std::string evidence;            // Sentences, for a kernel that is slow with no known fix.
  std::set<std::string> findings;  // The keys of all that are about it.
  Account account;                 // Of all its launches.
  bool shows_account = false;      // It matters, and is not at its ceiling.
  // Of its time: what the account shows that might be gained, by a known fix or not.
  double open_share = 0;
  SourceView source;
  LaunchMetrics metrics;

  [[nodiscard]] std::optional<double> share_of_ceiling() const {
    return bandwidth && ceiling ? std::optional(*bandwidth / *ceiling) : std::nullopt;
  }
};

// The work of a step that comes from one module or, outside any, from one line.
struct StepRow {
  std::string module;
  std::optional<Location> location;  // The user's line, for the first of this work.
  Location model;                    // And the line in another's model, if there is one.
  bool is_backward = false;
  std::size_t first_place = 0;  // Among the step's calls.
  std::uint64_t calls = 0;
  double time = 0;
  double avoidable_time = 0;  // By the findings between kernels, which do not overlap.
  std::optional<double> bytes;
  bool has_unseen_bytes = false;
  std::vector<std::pair<std::string, double>> operations;  // With their time, the most first.
};

// The bytes that the work of one row reads, of those that the work of one row wrote.
struct Handover {
  std::optional<std::size_t>
      from;                       // An index of the rows. Empty if they were there before the step.
  std::optional<std::size_t> to;  // Empty if nothing was seen to read them.
  double bytes = 0;
  double avoidable_bytes = 0;
};

// A step's products, convolutions or attentions of one shape.
struct OperationRow {
  std::string description;
  std::optional<Location> location;  // Of the first.
  std::uint64_t calls = 0;
  double time = 0;
  double operations = 0;
  double bytes = 0;  // Of its operands and results.
  // At the rates measured on this GPU. The first is 0 if there is none for its elements.
  double time_of_operations = 0;
  double time_of_bytes = 0;

  [[nodiscard]] const char* bound() const {
    return time_of_operations == 0              ? ""
           : time_of_operations > time_of_bytes ? "arithmetic"
                                                : "memory";
  }
  [[nodiscard]] std::optional<double> share_of_rate() const {
    if (time_of_operations == 0) return std::nullopt;
    return std::min(std::max(time_of_operations, time_of_bytes) / time, 1.0);
  }
};

// With less of the kernel time, a step is a side show, such as a loop that fills buffers.
inline constexpr double kLeastShareOfMainStep = 0.2;

// One warm step of what the program repeats.
struct StepAccount {
  std::uint64_t repeats = 0;
  double time = 0;                  // The mean.
  double spread = 0;                // The steps' interquartile range, as a share of `typical_time`.
  double share_of_kernel_time = 0;  // Of all its repeats.
  std::size_t kernels = 0;          // Different ones.
  std::vector<StepRow> rows;        // The most time first.
  // As they were followed or else, if every kernel was sampled, the useful ones.
  std::optional<double> bytes;
  std::vector<Handover> handovers;
  // The work that `time` leaves out, as the program's timer does.
  std::uint64_t untimed_calls = 0;
  double untimed_time = 0;
  double typical_time = 0;  // A rare stall does not move it.
  double shortest = 0;
  double longest = 0;
  std::uint64_t slow_steps = 0;  // If they cost much; `slow` is then their account.
  ElapsedAccount slow;
  // If the steps come in runs, as tokens do after a prompt: their length, and the time between two.
  std::uint64_t steps_in_a_run = 0;
  double time_between_runs = 0;
  // The libraries' kernels that ran only before the steps, and are in no table.
  std::uint64_t tuning_kernels = 0;
  double tuning_time = 0;

  std::vector<OperationRow> operations;  // The most time first.

  [[nodiscard]] bool matters() const { return share_of_kernel_time >= kLeastShareOfMainStep; }
  [[nodiscard]] double sum_of(double StepRow::*part) const {
    double sum = 0;
    for (const StepRow& row : rows) sum += row.*part;
    return sum;
  }
};

// A time or bandwidth that the program printed, beside the true one.
struct CheckedNumber {
  std::string printed;  // As it was printed.
  std::string line;     // The whole line of output.
  std::optional<Location> location;
  bool is_bandwidth = false;
  double printed_value = 0;
  std::optional<double> true_value;
  bool is_correct = true;
  std::string verdict;
  std::string finding_id;    // Of the finding that calls it false, if one does.
  double tracing_share = 0;  // What bwprobe added to the time behind it. `true_value` is without.
  double saving_share = 0;   // The part of that in which it saved the program's data.
  // The true value lies within this factor of `true_value`; 1 if it is known within a tenth.
  double uncertainty = 1;
  // Of the time behind it, without bwprobe. The rest is the timed work.
  double other_work_share = 0;
  double idle_share = 0;
  double kernel_share = 0;  // Of the true time, which can be no shorter than that.

  [[nodiscard]] std::pair<double, double> true_range() const {
    const double shortest = std::max(1 / uncertainty, kernel_share);
    const double value = true_value.value_or(0);
    return is_bandwidth ? std::pair(value / uncertainty, value / shortest)
                        : std::pair(value * shortest, value * uncertainty);
  }
};

// Something that was not collected, and the checks that this cost.
struct Gap {
  std::string what;
  std::string cost;
  std::string remedy;
};

struct Diagnosis {
  Recording recording;
  std::vector<GpuSummary> gpus;
  TimeBreakdown time;
  std::vector<KernelRow> kernels;  // The most time first.
  std::vector<CheckedNumber> numbers;
  std::vector<Finding> findings;  // In rank order.
  std::vector<Gap> gaps;
  WorkCounts work;
  Interruptions interruptions;
  std::optional<StepAccount> step;
  // Why kernels that matter could not be checked. Empty if they were, or were not to be.
  std::string why_unchecked;
  bool lacks_work = false;  // The timeline does, for that reason.
  // Of the steady part of the process whose GPU idles most. Its time is 0 if there is none.
  ElapsedAccount elapsed;
  bool has_untraced_timer = false;  // It times its work and prints a time, and the two do not fit.
  std::vector<Library> libraries;   // Of the first process.
};

}  // namespace bwprobe
