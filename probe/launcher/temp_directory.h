#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "capture/error.h"
#include "probe/launcher/signal_queue.h"

namespace bwprobe {

// A directory that only this user can enter, removed with all in it, also on Ctrl-C.
class TempDirectory {
 public:
  TempDirectory() {
    const char* root = std::getenv("TMPDIR");
    std::string pattern =
        std::filesystem::absolute(root != nullptr && *root != 0 ? root : "/tmp") / "bwprobe-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) {
      throw RecordingError(fmt::format("cannot create {}: {}; set TMPDIR to a writable directory",
                                       pattern, std::strerror(errno)));
    }
    path_ = pattern;
  }
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory() {
    std::error_code failure;
    // A job in the background may still be creating files under the old name.
    const std::filesystem::path gone = path_.string() + ".gone";
    std::filesystem::rename(path_, gone, failure);
    std::filesystem::remove_all(failure ? path_ : gone, failure);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  BlockedSignals deferred_{signal_set(kWatchedSignals)};  // A SignalQueue still sees them.
  std::filesystem::path path_;
};

}  // namespace bwprobe
