// usage: bwprobe-edits JOB OUTCOME [STARTS]
// Runs a saved launch, and an edit of it. It checks their output, and launches them in NVTX ranges
// for the views to time and sample.

#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "capture/encoding.h"
#include "probe/cuda/describe_device.h"
#include "probe/edits/kernel.h"
#include "text/units.h"

namespace bwprobe::replay {
namespace {

struct Failure : std::runtime_error {
  Failure(ReplayOutcome::Failure of, const std::string& message)
      : std::runtime_error(message), kind(of) {}
  ReplayOutcome::Failure kind;
};

using Kind = ReplayOutcome::Failure;

constexpr int kChecks = 3;
// So that each finds L2 as its own last launch left it.
constexpr int kWarmLaunchesInARow = 3;
constexpr double kMostRoundingOfAtomics = 0.02;
constexpr std::size_t kMostStarts = 8;
constexpr std::uint64_t kSpareBytes = std::uint64_t{256} << 20;

// By something of this process, which on another start will be elsewhere.
struct AddressesTaken {};

class Range {
 public:
  explicit Range(const char* name) { nvtxRangePushA(name); }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() { nvtxRangePop(); }
};

Device use_gpu_like(const Device& saved) {
  BWPROBE_DRIVER(cuInit, 0);
  int count = 0;
  BWPROBE_DRIVER(cuDeviceGetCount, &count);
  Device device;
  for (CUdevice handle = 0; handle < count; ++handle) {
    device = probe::describe_device(handle);
    if (device.compute_major != saved.compute_major || device.compute_minor != saved.compute_minor)
      continue;
    CUcontext context = nullptr;
    BWPROBE_DRIVER(cuDevicePrimaryCtxRetain, &context, handle);
    BWPROBE_DRIVER(cuCtxSetCurrent, context);
    return device;
  }
  throw InputError(fmt::format(
      "the snapshot holds code for sm_{}{} ({}), and this GPU is sm_{}{} ({}); save it again here",
      saved.compute_major, saved.compute_minor, saved.name, device.compute_major,
      device.compute_minor, device.name));
}

class EditRunner {
 public:
  EditRunner(const ReplayJob& job, const SnapshotReader& file, const std::vector<Span>& mapped,
             const Device& device)
      : job_(job),
        saved_(file.snapshot().launch),
        original_(saved_, saved_.cubin, "the snapshot's code", "", saved_.shape),
        edited_(load_edited()),
        memory_(file, mapped),
        flushed_bytes_(2 * std::size_t{device.l2_bytes}),
        flush_(flushed_bytes_) {
    const std::set<std::size_t> untouched = original_.untouched_variables(memory_);
    original_.bind_variables(untouched);
    if (edited_) edited_->bind_variables(untouched);
  }

  ReplayOutcome run() {
    ReplayOutcome outcome{.original = check(original_),
                          .original_is_debug_build = original_.is_debug_build()};
    // The order of atomics may be the same here each time, and still not the program's.
    outcome.original.varies |= saved_.has_atomics && !outcome.original.is_exact() &&
                               outcome.original.stray == 0 &&
                               outcome.original.largest_error <= kMostRoundingOfAtomics;
    if (!outcome.original.is_exact() && !outcome.original.varies) {
      throw Failure(Kind::kCannotReplay,
                    "alone it gives other results than in the program, so it depends on something "
                    "that was not saved");
    }
    outcome.edited = edited_ ? check(*edited_) : outcome.original;
    outcome.edited_is_debug_build = (edited_ ? *edited_ : original_).is_debug_build();
    restored_ = outcome.edited.stray > 0 ? Memory::Part::kAll : Memory::Part::kUpdated;
    for (const bool is_cold : {false, true}) {
      const Range state(is_cold ? kColdRange : kWarmRange);
      for (std::uint32_t round = 0; round < job_.rounds; ++round) {
        time(original_, kOriginalRange, is_cold);
        if (edited_) time(*edited_, kEditedRange, is_cold);
      }
    }
    return outcome;
  }

 private:
  [[nodiscard]] std::optional<Kernel> load_edited() const {
    if (!job_.changes(saved_)) return std::nullopt;
    const bool has_code = !job_.code.empty();
    return Kernel(saved_, has_code ? read_file(job_.code) : saved_.cubin,
                  has_code ? job_.code_label : "the snapshot's code", job_.entry, job_.shape);
  }

  // Gives the worst of several launches.
  [[nodiscard]] Difference check(const Kernel& kernel) const {
    std::optional<Compared> worst;
    bool varies = false;
    for (int i = 0; i < kChecks; ++i) {
      blame(kernel, [&] {
        memory_.restore(Memory::Part::kAll, kernel.variables());
        kernel.launch();
      });
      Compared result = memory_.compare(kernel.variables(), job_.tolerance);
      kernel.add_writes_to_own_variables(result.difference, bytes_of(job_.tolerance.type));
      varies = varies || (worst && result.digest != worst->digest);
      if (!worst || std::pair(result.difference.count > 0, result.difference.largest_error) >
                        std::pair(worst->difference.count > 0, worst->difference.largest_error))
        worst = result;
    }
    worst->difference.varies = varies;
    return worst->difference;
  }

  void time(const Kernel& kernel, const char* name, bool is_cold) const {
    blame(kernel, [&] {
      for (int i = 0; i < (is_cold ? 1 : kWarmLaunchesInARow); ++i) {
        memory_.restore(restored_, kernel.variables());
        if (is_cold) BWPROBE_DRIVER(cuMemsetD8Async, flush_.at(), 0, flushed_bytes_, nullptr);
        const Range range(name);
        kernel.launch();
      }
    });
  }

  // Waits for the work, and says whose fault it is if that fails.
  template <class Queue>
  void blame(const Kernel& kernel, Queue queue) const {
    const auto fail = [&](const std::string& what, const char* in_edit, const char* in_original) {
      return &kernel == &original_
                 ? Failure(Kind::kCannotReplay, fmt::format("alone it {}, {}", what, in_original))
                 : Failure(Kind::kEditFailed, fmt::format("the edited launch {}{}", what, in_edit));
    };
    try {
      queue();
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::nanoseconds(job_.limit);
      CUresult result = CUDA_SUCCESS;
      while ((result = cuStreamQuery(nullptr)) == CUDA_ERROR_NOT_READY) {
        if (std::chrono::steady_clock::now() > deadline) {
          throw fail("did not end in " + format_time(static_cast<double>(job_.limit)),
                     "; --timeout gives it longer",
                     "so it may wait for the host or for another kernel");
        }
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      }
      probe::check_driver(result, "cuStreamQuery");
    } catch (const probe::DriverError& error) {
      throw fail(fmt::format("faulted with {}", probe::DriverError::name_of(error.result)),
                 error.result == CUDA_ERROR_ILLEGAL_ADDRESS
                     ? ": it touches memory that the original does not"
                     : "",
                 "so it uses something that was not saved");
    }
  }

  const ReplayJob& job_;
  const SavedLaunch& saved_;
  Kernel original_;
  std::optional<Kernel> edited_;
  Memory memory_;
  std::size_t flushed_bytes_;
  probe::DeviceMemory flush_;
  Memory::Part restored_ = Memory::Part::kAll;
};

ReplayOutcome replay(const ReplayJob& job) {
  const SnapshotReader file(job.snapshot);
  const SavedLaunch& saved = file.snapshot().launch;
  const std::vector<Span> mapped = probe::spans_to_map(saved.regions);
  const Device device = use_gpu_like(saved.device);
  std::size_t free = 0;
  std::size_t total = 0;
  BWPROBE_DRIVER(cuMemGetInfo, &free, &total);
  if (const std::uint64_t needed = Memory::bytes_needed(saved.regions, mapped) + kSpareBytes;
      needed > free) {
    throw std::runtime_error(fmt::format("replaying needs {} of the GPU's memory, and {} is free",
                                         format_bytes(static_cast<double>(needed)),
                                         format_bytes(static_cast<double>(free))));
  }
  // At the addresses that it had in the program, so that pointers keep working.
  for (const Span& span : probe::spans_to_reserve(mapped)) {
    CUdeviceptr granted = 0;
    BWPROBE_DRIVER(cuMemAddressReserve, &granted, span.size(), 0, span.start, 0);
    if (granted != span.start) throw AddressesTaken();
  }
  for (const Span& span : mapped) probe::map_span(span, static_cast<CUdevice>(device.ordinal));
  // Never destroyed, as freeing memory would wait for a kernel that hangs.
  return (new EditRunner(job, file, mapped, device))->run();
}

}  // namespace
}  // namespace bwprobe::replay

int main(int argc, char** argv) {
  using namespace bwprobe;
  using namespace bwprobe::replay;
  if (argc < 3) return 2;
  ReplayOutcome outcome;
  try {
    outcome = replay::replay(encoding::unpacked<ReplayJob>(read_file(argv[1])));
  } catch (const AddressesTaken&) {
    const std::string starts = std::string(argc > 3 ? argv[3] : "") + '+';
    if (starts.size() < kMostStarts)
      execl(argv[0], argv[0], argv[1], argv[2], starts.c_str(), nullptr);
    outcome = {Kind::kCannotReplay, "its memory's addresses cannot be had in another process"};
  } catch (const Failure& failure) {
    outcome = {failure.kind, failure.what()};
  } catch (const InputError& error) {
    outcome = {Kind::kBadInput, error.what()};
  } catch (const std::exception& error) {
    outcome = {Kind::kCannotReplay, error.what()};
  }
  write_file(argv[2], encoding::packed(outcome));
  // Ending in order would wait for a kernel that hangs, too.
  if (outcome.failure != Kind::kNone) kill(getpid(), SIGKILL);
  return 0;
}
