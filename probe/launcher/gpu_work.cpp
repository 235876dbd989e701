#include "probe/launcher/gpu_work.h"

#include <fmt/format.h>

#include "capture/error.h"
#include "probe/launcher/toolkit.h"

namespace bwprobe {
namespace {

constexpr std::uintmax_t kLeastRoom = 256 << 10;

bool has_queued_work(const Process& process) {
  return std::ranges::any_of(process.calls, queues_work, &Call::kind);
}

std::string why_no_gpu_work(const Capture& capture, const std::filesystem::path& spool_directory) {
  if (!capture.losses.empty()) {
    // One with a remedy is a cause; the others may be its effects.
    const Loss& loss = *std::ranges::max_element(
        capture.losses, {}, [](const Loss& one) { return !one.remedy.empty(); });
    return fmt::format("nothing could be recorded: {}{}{}", loss.what,
                       loss.remedy.empty() ? "" : "; ", loss.remedy);
  }
  if (std::filesystem::space(spool_directory).available < kLeastRoom) {
    return "nothing could be recorded: the temporary directory is full; set TMPDIR to a place with "
           "more room";
  }
  if (const auto why = why_no_gpu(true)) return *why;
  const std::string& program = capture.recording.command.front();
  if (capture.recording.time_before_window > 0)
    return program + " gave the GPU no work in the window";
  if (capture.recording.is_cut_short()) {
    return fmt::format("{} {} before {}", program, describe_ending(capture.recording),
                       std::ranges::any_of(capture.processes, has_queued_work)
                           ? "the times of its GPU work came in"
                           : "it gave the GPU any work");
  }
  const bool started_cuda =
      std::ranges::any_of(capture.processes, [](const Process& p) { return !p.calls.empty(); });
  return fmt::format(
      "{} {}, so there is nothing to diagnose", program,
      started_cuda ? "started CUDA but ran no kernel and copied nothing" : "made no CUDA call");
}

}  // namespace

bool gave_work_to_gpu(const Process& process) {
  return !process.kernels.empty() || !process.transfers.empty() || !process.launch_failures.empty();
}

void keep_processes_with_gpu_work(Capture& capture, const std::filesystem::path& spool_directory) {
  if (std::ranges::none_of(capture.processes, gave_work_to_gpu))
    throw RecordingError(why_no_gpu_work(capture, spool_directory));
  std::erase_if(capture.processes, [](const Process& p) { return !gave_work_to_gpu(p); });
}

}  // namespace bwprobe
