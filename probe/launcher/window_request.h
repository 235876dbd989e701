#pragma once

#include <functional>
#include <thread>

#include "probe/launcher/progress.h"
#include "probe/launcher/record_options.h"
#include "probe/launcher/run_directory.h"

namespace bwprobe {

// One window of a job. After it, the job's calls to the GPU wait until this ends.
class WindowRequest {
 public:
  // Throws RecordingError if the job is being asked for another.
  explicit WindowRequest(const RunDirectory& directory);
  WindowRequest(const WindowRequest&) = delete;
  WindowRequest& operator=(const WindowRequest&) = delete;
  ~WindowRequest();

  // Waits for the window, and gives its timeline. Ctrl-C ends it early.
  Capture record(const WindowOptions& options, Progress& progress);

  static bool is_pending(const RunDirectory& directory);

 private:
  // False if it is interrupted, or the program ends.
  bool wait_until(const std::function<bool()>& is_done);
  void close();

  const RunDirectory& directory_;
  SharedWindow& window_;
  Descriptor lock_;
  std::jthread renewer_;
};

}  // namespace bwprobe
