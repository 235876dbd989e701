#include "probe/launcher/window_request.h"

#include <fmt/format.h>
#include <sys/file.h>

#include "capture/capture_file.h"
#include "probe/launcher/child.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;
using Phase = SharedWindow::Phase;

constexpr Time kLease = 3 * kSecond;
constexpr Time kLongestWaitForJob = 60 * kSecond;

void pause() { std::this_thread::sleep_for(std::chrono::milliseconds(5)); }

Descriptor open_lock(const RunDirectory& directory) {
  return Descriptor(open((directory.path() / kPlanFile).c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace

bool WindowRequest::is_pending(const RunDirectory& directory) {
  return flock(open_lock(directory).get(), LOCK_SH | LOCK_NB) != 0;
}

WindowRequest::WindowRequest(const RunDirectory& directory)
    : directory_(directory), window_(directory.window()), lock_(open_lock(directory)) {
  // is_pending() holds the lock for an instant.
  for (int tries = 20; flock(lock_.get(), LOCK_EX | LOCK_NB) != 0; pause()) {
    if (--tries == 0)
      throw RecordingError(
          "another window of this job is being recorded; ask again when its report is written");
  }
}

WindowRequest::~WindowRequest() {
  renewer_ = {};
  window_.phase = Phase::kClosed;
  window_.lease = 0;
}

bool WindowRequest::wait_until(const std::function<bool()>& is_done) {
  for (SignalQueue signals; !is_done(); pause()) {
    if (signals.take_interruption() || window_.has_program_ended || !fs::exists(directory_.path()))
      return false;
  }
  return true;
}

void WindowRequest::close() {
  window_.phase = Phase::kClosed;
  const auto has_left = [&](pid_t pid) {
    return !fs::exists(directory_.path() / (kInWindowPrefix + std::to_string(pid)));
  };
  const Time end = monotonic_now() + kLongestWaitForJob;
  wait_until([&] {
    return std::ranges::all_of(directory_.gpu_processes(), has_left) || monotonic_now() > end;
  });
}

Capture WindowRequest::record(const WindowOptions& options, Progress& progress) {
  // One that was killed may have left a window open, and the processes need time to follow.
  constexpr Time kTimeToFollow = kSecond / 4;
  const Time start =
      monotonic_now() + std::max(options.after, window_.opened_at != 0 ? kTimeToFollow : 0);
  window_.lease = 0;
  close();
  bool goes_on = wait_until([&] { return monotonic_now() >= start; });
  directory_.remove_files(kTimelineFile);
  window_.opened_at = 0;
  window_.recorded_bytes = 0;
  window_.range = {};
  options.range.copy(window_.range.data(), window_.range.size() - 1);
  if (goes_on) {
    window_.lease = monotonic_now() + kLease;
    const BlockedSignals blocked(all_signals());
    renewer_ = std::jthread([this](const std::stop_token& stop) {
      for (; !stop.stop_requested(); pause()) window_.lease = monotonic_now() + kLease;
    });
    window_.phase = options.range.empty() ? Phase::kOpen : Phase::kAwaitsMark;
  }
  goes_on =
      goes_on && wait_until([&] {
        if (window_.has_failed && window_.phase != Phase::kAwaitsMark && window_.opened_at == 0)
          window_.opened_at = monotonic_now();
        return window_.opened_at != 0 || window_.phase == Phase::kClosed;
      });
  if (window_.opened_at == 0) {
    if (!goes_on && !window_.has_program_ended && fs::exists(directory_.path()))
      throw Interrupted();
    throw RecordingError(goes_on ? "the marked window ended before the program started CUDA"
                         : options.range.empty()
                             ? "the program ended before the window began"
                             : "the program ended, and no mark had opened the window");
  }
  progress.say("recording a window");
  wait_until([&] {
    return window_.phase != Phase::kOpen ||
           (options.length && monotonic_now() >= window_.opened_at + *options.length);
  });
  close();

  window_.wants_timeline = true;
  for (const Time end = monotonic_now() + kLongestWaitForJob;
       window_.wants_timeline && monotonic_now() < end && fs::exists(directory_.path());)
    pause();
  if (!fs::exists(directory_.path() / kTimelineFile))
    throw RecordingError(
        "the job's bwprobe gave no timeline; check that it still runs, and that TMPDIR has room");
  Capture capture = load_capture(directory_.path() / kTimelineFile);
  directory_.remove_files(kTimelineFile);
  return capture;
}

}  // namespace bwprobe
