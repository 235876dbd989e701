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

void merge_into(Capture& all, Capture more) {
  const auto append = [](auto& to, auto& from) { std::ranges::move(from, std::back_inserter(to)); };
  std::erase_if(more.losses,
                [&](const Loss& loss) { return std::ranges::count(all.losses, loss) > 0; });
  append(all.losses, more.losses);
  append(all.output, more.output);
  append(all.ceilings, more.ceilings);
  append(all.counter_samples, more.counter_samples);
  append(all.address_samples, more.address_samples);
  append(all.processes, more.processes);
  if (!all.recording.failed()) {
    all.recording.ending = more.recording.ending;
    all.recording.status = more.recording.status;
  }
}

}  // namespace bwprobe
