#include "capture/capture.h"

#include <fmt/format.h>

#include <cstring>

namespace bwprobe {

std::string describe_ending(const Recording& recording) {
  switch (recording.ending) {
    case Ending::kSignalled:
      return fmt::format("was killed by signal {} ({})", recording.status,
                         strsignal(recording.status));
    case Ending::kTimedOut:
      return "was stopped at the time limit";
    case Ending::kInterrupted:
      return "was interrupted";
    default:
      return fmt::format("exited with status {}", recording.status);
  }
}

}  // namespace bwprobe
