#include "probe/edits/stage.h"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "capture/encoding.h"
#include "probe/cuda/describe_device.h"
#include "text/units.h"

namespace bwprobe::replay {
namespace {

constexpr std::size_t kMostStarts = 8;
constexpr double kSpareBytes = 256 << 20;

// By something of this process, which on another start will be elsewhere.
struct AddressesTaken {};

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

// At the addresses that it had in the program, so that pointers keep working.
std::vector<Span> map_memory(const std::vector<Region>& regions, const Device& device,
                             double copies) {
  std::vector<Span> mapped = probe::spans_to_map(regions);
  double needed = copies * static_cast<double>(Memory::bytes_of_a_copy(regions)) + kSpareBytes;
  for (const Span& span : mapped) needed += span.on_host ? 0 : static_cast<double>(span.size());
  std::size_t free = 0;
  std::size_t total = 0;
  BWPROBE_DRIVER(cuMemGetInfo, &free, &total);
  if (needed > static_cast<double>(free)) {
    throw std::runtime_error(fmt::format("replaying needs {} of the GPU's memory, and {} is free",
                                         format_bytes(needed),
                                         format_bytes(static_cast<double>(free))));
  }
  for (const Span& span : probe::spans_to_reserve(mapped)) {
    CUdeviceptr granted = 0;
    BWPROBE_DRIVER(cuMemAddressReserve, &granted, span.size(), 0, span.start, 0);
    if (granted != span.start) throw AddressesTaken();
  }
  for (const Span& span : mapped) probe::map_span(span, static_cast<CUdevice>(device.ordinal));
  return mapped;
}

}  // namespace

void run_within(Time limit, const std::function<void()>& queue) try {
  queue();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::nanoseconds(limit);
  CUresult result = CUDA_SUCCESS;
  while ((result = cuStreamQuery(nullptr)) == CUDA_ERROR_NOT_READY) {
    if (std::chrono::steady_clock::now() > deadline)
      throw LaunchFailure("did not end in " + format_time(static_cast<double>(limit)), result);
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  probe::check_driver(result, "cuStreamQuery");
} catch (const probe::DriverError& error) {
  throw LaunchFailure(fmt::format("faulted with {}", probe::DriverError::name_of(error.result)),
                      error.result);
}

Stage::Stage(const ReplayJob& of, Memory::Copies copies, double copies_of_shadows)
    : job(of),
      file(job.snapshot),
      saved(file.snapshot().launch),
      device(use_gpu_like(saved.device)),
      memory(file,
             map_memory(saved.regions, device,
                        (copies == Memory::Copies::kBefore ? 1 : 2) + copies_of_shadows),
             copies),
      original(saved, {.shape = saved.shape}),
      untouched_variables(original.untouched_variables(memory)) {
  original.bind_variables(untouched_variables);
}

Kernel Stage::load(const Candidate& candidate) const {
  Kernel kernel(saved, candidate);
  kernel.bind_variables(untouched_variables);
  return kernel;
}

int serve(int argc, char** argv, void (*work)(const ReplayJob& job, ReplayOutcome& outcome)) {
  if (argc < 3) return 2;
  ReplayOutcome outcome;
  try {
    work(encoding::unpacked<ReplayJob>(read_file(argv[1])), outcome);
  } catch (const AddressesTaken&) {
    const std::string starts = std::string(argc > 3 ? argv[3] : "") + '+';
    if (starts.size() < kMostStarts)
      execl(argv[0], argv[0], argv[1], argv[2], starts.c_str(), nullptr);
    outcome = {ReplayFailure::kCannotReplay,
               "its memory's addresses cannot be had in another process"};
  } catch (const InputError& error) {
    outcome = {ReplayFailure::kBadInput, error.what()};
  } catch (const std::exception& error) {
    outcome = {ReplayFailure::kCannotReplay, error.what()};
  }
  write_file(argv[2], encoding::packed(outcome));
  // Ending in order would wait for a kernel that hangs, too.
  if (cuStreamQuery(nullptr) == CUDA_ERROR_NOT_READY) kill(getpid(), SIGKILL);
  return 0;
}

}  // namespace bwprobe::replay
