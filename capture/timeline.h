#pragma once

#include <vector>

#include "capture/basics.h"
#include "capture/device.h"
#include "capture/tensor_ops.h"

// What one process did while it ran. Sites, streams, shapes, operators and launch failures are
// referred to by their position in the process's tables.

namespace bwprobe {

struct CodeAddress {
  std::string module;
  std::uint64_t offset = 0;
  BWPROBE_FIELDS(module, offset)
};

// A host call stack, innermost first. The probe gives addresses; the launcher turns them into
// the program's own frames.
struct Site {
  static constexpr RecordType kType = RecordType::kSite;
  std::vector<Location> frames;
  std::vector<CodeAddress> addresses;
  std::string library;  // Such as "cuBLAS", if one made the call with a kernel of its own choice.
  // In Python: the innermost line of another's model, if that lies between the call and `frames`;
  // the class of the innermost module or optimizer; and within it, that of a layer of the
  // framework.
  Location model;
  std::string module;
  std::string layer;
  std::uint32_t continues = kNoIndex;  // From the probe: the site that has the inner frames.
  Location callee;  // In a sample of Python: the library's function that `frames` called.
  BWPROBE_FIELDS(frames, addresses, library, model, module, layer, continues, callee)
};

enum class StreamKind : std::uint8_t { kLegacy, kBlocking, kNonBlocking, kPerThread };

struct Stream {
  static constexpr RecordType kType = RecordType::kStream;
  std::uint32_t context = 0;
  std::uint32_t id = 0;
  StreamKind kind = StreamKind::kLegacy;
  std::uint32_t sm_count = 0;  // Of its green context; 0 if it has the whole GPU.
  BWPROBE_FIELDS(context, id, kind, sm_count)
};

// The numbers are part of the file format.
enum class CallKind : std::uint8_t {
  kLaunch = 0,  // `amount` is a digest of the kernel's scalar arguments; 0 if unknown.
  kGraphLaunch = 1,
  kFailedLaunch = 2,  // `amount` indexes the launch failures.
  kCopy = 3,          // Blocking. `object` is the destination, `other` the source.
  kCopyAsync = 4,
  kMemset = 5,
  kPrefetch = 6,
  kHostFunction = 7,
  kEventRecord = 8,    // `object` is the event, here and in the next three.
  kStreamWait = 9,     // The stream waits for the event.
  kEventSync = 10,     // Also a query that succeeded.
  kEventElapsed = 11,  // From `object` to `other`; `amount` is the nanoseconds returned.
  kStreamSync = 12,    // Also a query that succeeded.
  kContextSync = 13,
  kAlloc = 14,  // `object` is the address and `amount` the size, here and in the next two.
  kAllocHost = 15,
  kAllocManaged = 16,
  kFree = 17,
  kCreateContext = 18,
  kLoadModule = 19,
  kErrorCheck = 20,     // cudaGetLastError or cudaPeekAtLastError returned an error.
  kEventNotReady = 21,  // As kEventElapsed, but asked too early to get an answer.
  // `object` is the event, here and in the next two. It stands for all the work of a context.
  kContextEventRecord = 22,
  kContextWait = 23,   // All of a context's later work waits for the event.
  kEventInGraph = 24,  // From now on, launching a graph may record the event.
  kPoolAlloc = 25,     // Stream-ordered. `object` is the address and `amount` the size.
  kOtherMemory = 26,   // Returns memory to a pool, maps it, or makes an array.
};
inline constexpr CallKind kLastCallKind = CallKind::kOtherMemory;

constexpr bool queues_work(CallKind kind) { return kind <= CallKind::kHostFunction; }
constexpr bool uses_stream(CallKind kind) {
  return kind <= CallKind::kStreamWait || kind == CallKind::kStreamSync;
}
constexpr bool only_waits(CallKind kind) {
  return kind == CallKind::kEventSync || kind == CallKind::kStreamSync ||
         kind == CallKind::kContextSync;
}
constexpr bool allocates(CallKind kind) {
  return kind >= CallKind::kAlloc && kind <= CallKind::kAllocManaged;
}
constexpr bool allocates_or_frees(CallKind kind) {
  return allocates(kind) || kind == CallKind::kFree;
}
constexpr bool manages_memory(CallKind kind) {
  return allocates_or_frees(kind) || kind == CallKind::kPoolAlloc || kind == CallKind::kOtherMemory;
}

// A CUDA call made by the program.
struct Call {
  static constexpr RecordType kType = RecordType::kCall;
  CallKind kind = CallKind::kLaunch;
  bool is_unsaved = false;  // It was left out of the journal, so it cannot be replayed.
  std::uint32_t thread = 0;
  Time start = 0;
  Time duration = 0;
  std::uint32_t correlation = 0;  // Shared with the kernels and transfers that it caused.
  std::uint32_t context = 0;
  std::uint32_t stream = kNoIndex;
  std::uint32_t site = kNoIndex;
  std::uint64_t object = 0;
  std::uint64_t other = 0;
  std::uint64_t amount = 0;
  // What its thread spent in the probe's own code since its last call ended; 0 if unknown.
  std::uint32_t probe_time = 0;
  BWPROBE_FIELDS(kind, thread, start, duration, correlation, context, stream, site, object, other,
                 amount, is_unsaved, probe_time)

  [[nodiscard]] Time end() const { return start + duration; }
};

struct KernelShape {
  static constexpr RecordType kType = RecordType::kKernelShape;
  std::string name;  // Mangled.
  Dim3 grid;
  Dim3 block;
  std::uint32_t registers = 0;
  std::uint32_t shared_bytes = 0;
  std::uint32_t device = 0;
  bool in_graph = false;
  BWPROBE_FIELDS(name, grid, block, registers, shared_bytes, device, in_graph)
};

struct KernelRun {
  static constexpr RecordType kType = RecordType::kKernelRun;
  Time start = 0;
  Time duration = 0;
  std::uint32_t shape = 0;
  std::uint32_t correlation = 0;
  BWPROBE_FIELDS(start, duration, shape, correlation)

  [[nodiscard]] Time end() const { return start + duration; }
};

enum class TransferKind : std::uint8_t { kUpload, kDownload, kOnDevice, kOther, kMemset };

constexpr bool involves_host(TransferKind kind) {
  return kind == TransferKind::kUpload || kind == TransferKind::kDownload;
}

struct Transfer {
  static constexpr RecordType kType = RecordType::kTransfer;
  Time start = 0;
  Time duration = 0;
  TransferKind kind = TransferKind::kOther;
  bool pageable = false;
  std::uint64_t bytes = 0;
  std::uint32_t correlation = 0;
  BWPROBE_FIELDS(start, duration, kind, pageable, bytes, correlation)

  [[nodiscard]] Time end() const { return start + duration; }
};

struct ClockRead {
  static constexpr RecordType kType = RecordType::kClockRead;
  // `clock` is a POSIX clock id, or one of these.
  static constexpr std::int32_t kGettimeofday = 1000;
  static constexpr std::int32_t kCpuClock = 1001;

  Time time = 0;
  std::uint32_t thread = 0;
  std::uint32_t site = kNoIndex;
  std::int32_t clock = 0;
  Time value = 0;  // What the program was given.
  BWPROBE_FIELDS(time, thread, site, clock, value)
};

// The numbers are part of the file format.
enum class HostState : std::uint8_t {
  kRunning = 0,
  kWaitingForInput = 1,  // Or for output, or for another process.
  kWaitingForLock = 2,   // Or for anything else that another thread signals.
  kSleeping = 3,
};

// What a thread that calls CUDA was doing at one moment.
struct HostSample {
  static constexpr RecordType kType = RecordType::kHostSample;
  Time time = 0;
  std::uint32_t thread = 0;
  std::uint32_t site = kNoIndex;
  HostState state = HostState::kRunning;
  BWPROBE_FIELDS(time, thread, site, state)
};

enum class MarkKind : std::uint8_t { kPush, kPop, kStart, kEnd };

// One end of an NVTX range.
struct RangeMark {
  static constexpr RecordType kType = RecordType::kRangeMark;
  MarkKind kind = MarkKind::kPush;
  Time time = 0;
  std::uint32_t thread = 0;
  std::uint64_t key = 0;  // Pairs the ends: the domain for push and pop, else the range's id.
  std::string domain;
  std::string name;
  std::uint64_t payload = 0;  // The range's integer payload, if it has one.
  BWPROBE_FIELDS(kind, time, thread, key, domain, name, payload)
};

enum class OverheadKind : std::uint8_t { kJit, kModuleLoad, kProfiler, kSaving };

// Work that the driver, CUPTI or the probe did inside one of the program's calls.
struct Overhead {
  static constexpr RecordType kType = RecordType::kOverhead;
  OverheadKind kind = OverheadKind::kProfiler;
  Time start = 0;
  Time duration = 0;
  BWPROBE_FIELDS(kind, start, duration)

  [[nodiscard]] Time end() const { return start + duration; }
};

// Managed memory that moved to the GPU because a kernel faulted on it. Close moves are merged.
struct Migration {
  static constexpr RecordType kType = RecordType::kMigration;
  Time start = 0;
  Time duration = 0;
  std::uint64_t bytes = 0;
  BWPROBE_FIELDS(start, duration, bytes)

  [[nodiscard]] Time end() const { return start + duration; }
};

struct LaunchFailure {
  static constexpr RecordType kType = RecordType::kLaunchFailure;
  std::string name;  // Mangled.
  std::string error;
  Dim3 grid;
  Dim3 block;
  std::uint64_t shared_bytes = 0;
  // The kernel's own limits; 0 where the driver did not tell.
  std::uint32_t max_threads = 0;
  std::uint32_t max_shared_bytes = 0;
  std::uint32_t registers = 0;
  BWPROBE_FIELDS(name, error, grid, block, shared_bytes, max_threads, max_shared_bytes, registers)
};

// A function in a loaded module that was built with -G.
struct DebugFunction {
  static constexpr RecordType kType = RecordType::kDebugFunction;
  std::string name;
  BWPROBE_FIELDS(name)
};

// A kernel that launches others from the GPU. Its time includes theirs, and they have no records.
struct ParentKernel {
  static constexpr RecordType kType = RecordType::kParentKernel;
  std::string name;
  BWPROBE_FIELDS(name)
};

// How CUPTI timed the kernels that were launched from `time` on.
struct TimingMode {
  static constexpr RecordType kType = RecordType::kTimingMode;
  Time time = 0;
  bool is_serial = false;  // One at a time.
  BWPROBE_FIELDS(time, is_serial)
};

// In a file, its tables are the records that follow it.
struct Process {
  static constexpr RecordType kType = RecordType::kProcess;
  std::uint32_t pid = 0;
  bool launches_block = false;  // CUDA_LAUNCH_BLOCKING was on.
  BWPROBE_FIELDS(pid, launches_block)

  std::vector<Device> devices;
  std::vector<Site> sites;
  std::vector<Stream> streams;
  std::vector<KernelShape> shapes;
  std::vector<LaunchFailure> launch_failures;
  std::vector<DebugFunction> debug_functions;
  std::vector<ParentKernel> parent_kernels;
  std::vector<Call> calls;             // By start.
  std::vector<KernelRun> kernels;      // By correlation, then start.
  std::vector<Transfer> transfers;     // By correlation, then start.
  std::vector<ClockRead> clock_reads;  // By time, as are the rest.
  std::vector<RangeMark> range_marks;
  std::vector<Overhead> overheads;
  std::vector<Migration> migrations;
  std::vector<TimingMode> timing_modes;
  std::vector<HostSample> host_samples;
  std::vector<Library> libraries;
  std::vector<TensorOp> tensor_ops;
  std::vector<CallInOp> calls_in_ops;  // By correlation.

  template <class Self>
  static auto tables(Self& p) {
    return std::tie(p.devices, p.sites, p.streams, p.shapes, p.launch_failures, p.debug_functions,
                    p.calls, p.kernels, p.transfers, p.clock_reads, p.range_marks, p.overheads,
                    p.migrations, p.parent_kernels, p.timing_modes, p.host_samples, p.libraries,
                    p.tensor_ops, p.calls_in_ops);
  }
};

}  // namespace bwprobe
