#pragma once

#include <array>
#include <optional>
#include <vector>

#include "capture/basics.h"

// Where the time goes. Causes have no end, but mechanisms are few.

namespace bwprobe {

enum class Mechanism : std::uint8_t {
  kUsefulBytes,
  kWastedBytes,
  kLocalMemory,
  kHostMemory,
  kMemoryLatency,
  kTexture,
  kAtomics,
  kBarriers,
  kSharedMemory,
  kConstantMemory,
  kInstructionFetch,
  kInteger,
  kFloat,
  kDouble,
  kSpecialFunction,
  kTensor,
  kStartingBlocks,
  kIdleSms,
  kPageFaults,
  // In a copy.
  kLink,
  kStaging,
  kSmallCopies,
  kCopyOnGpu,
  // The GPU is idle.
  kHostComputes,
  kHostWaitsForInput,
  kHostWaitsForLock,
  kHostSleeps,
  kHostUnsampled,
  kDispatching,
  kAllocating,
  kCompiling,
  kDraining,
  kBetweenKernels,
  kUnknown,
};

struct Names {
  const char* id;     // For scripts.
  const char* words;  // For people.
};

constexpr Names names_of(Mechanism mechanism) {
  constexpr auto kNames =
      std::to_array<Names>({{"useful-bytes", "moving useful bytes"},
                            {"wasted-bytes", "wasted or repeated bytes"},
                            {"local-memory", "local memory"},
                            {"host-memory", "crossing PCIe"},
                            {"memory-latency", "waiting for memory"},
                            {"texture", "texture fetches"},
                            {"atomics", "atomics"},
                            {"barriers", "barriers"},
                            {"shared-memory", "shared memory, shuffles"},
                            {"constant-memory", "constant memory"},
                            {"instruction-fetch", "fetching instructions"},
                            {"integer", "integer arithmetic"},
                            {"fp32", "FP32 or FP16 arithmetic"},
                            {"fp64", "FP64 arithmetic"},
                            {"special-function", "special functions"},
                            {"tensor", "tensor cores"},
                            {"starting-blocks", "starting blocks"},
                            {"idle-sms", "SMs with no work"},
                            {"page-faults", "page faults"},
                            {"link", "copying to or from the host"},
                            {"staging", "staging pageable memory"},
                            {"small-copies", "copies too small to fill the link"},
                            {"copy-on-gpu", "copying or setting GPU memory"},
                            {"host-computes", "idle: the host computes"},
                            {"host-input", "idle: the host waits for input or a process"},
                            {"host-lock", "idle: the host waits for a thread"},
                            {"host-sleeps", "idle: the host sleeps"},
                            {"host-unsampled", "idle: the host is outside CUDA"},
                            {"dispatching", "idle: the host is queueing work"},
                            {"allocating", "idle: the host allocates or frees"},
                            {"compiling", "idle: the host compiles or loads code"},
                            {"draining", "idle: a wait emptied the queue"},
                            {"between-kernels", "idle: between queued kernels"},
                            {"unknown", "not known"}});
  return kNames.at(static_cast<std::size_t>(mechanism));
}

constexpr bool is_arithmetic(Mechanism mechanism) {
  return mechanism >= Mechanism::kInteger && mechanism <= Mechanism::kTensor;
}

constexpr bool is_outside_cuda(Mechanism mechanism) {
  return mechanism >= Mechanism::kHostComputes && mechanism <= Mechanism::kHostUnsampled;
}

constexpr bool is_idle(Mechanism mechanism) {
  return mechanism >= Mechanism::kHostComputes && mechanism <= Mechanism::kBetweenKernels;
}

// The time of one line by one mechanism.
struct AccountRow {
  Mechanism mechanism = Mechanism::kUnknown;
  double time = 0;  // Nanoseconds.
  std::optional<Location> location;
  std::string callee;  // The library's function in which most of it passes, if one does.
  std::optional<Location> caller;  // Where the line was inlined, for an access in a helper.
};

template <class Row>
double time_in(const std::vector<Row>& rows, Mechanism mechanism) {
  double time = 0;
  for (const AccountRow& row : rows) time += row.mechanism == mechanism ? row.time : 0;
  return time;
}

// Some of a program's time, as it would pass without bwprobe. Kernels and rows add up to it.
struct ElapsedAccount {
  double time = 0;
  double kernel_time = 0;
  std::vector<AccountRow> rows;  // Copies and gaps, the most time first.

  [[nodiscard]] double idle_share() const {
    double idle = 0;
    for (const AccountRow& row : rows)
      idle += is_idle(row.mechanism) || row.mechanism == Mechanism::kUnknown ? row.time : 0;
    return time > 0 ? idle / time : 0;
  }
};

// The best view that an account rests on.
enum class Basis : std::uint8_t { kTimeline, kShapes, kAddresses, kCounters, kStalls };

struct Account {
  Basis basis = Basis::kTimeline;
  std::vector<AccountRow> rows;  // The most time first.

  [[nodiscard]] double time_of(Mechanism mechanism) const { return time_in(rows, mechanism); }
  // Null if it has none.
  [[nodiscard]] const AccountRow* largest_row_of(Mechanism mechanism) const {
    for (const AccountRow& row : rows) {
      if (row.mechanism == mechanism) return &row;
    }
    return nullptr;
  }
};

}  // namespace bwprobe
