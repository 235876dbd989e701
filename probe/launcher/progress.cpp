#include "probe/launcher/progress.h"

#include <fmt/format.h>

namespace bwprobe {

void Progress::say(std::string_view message) {
  if (!enabled_) return;
  std::fputs(fmt::format("{}bwprobe: {}\n", in_mid_line_ ? "\n" : "", message).c_str(), stderr);
  in_mid_line_ = false;
}

void Progress::tick(Time elapsed) {
  constexpr Time kLongestSilence = 60 * kSecond;
  if (elapsed < next_tick_ || in_mid_line_) return;
  next_tick_ = elapsed + std::min(elapsed, kLongestSilence);
  say(fmt::format("running the program, {} s so far", elapsed / kSecond));
}

void Progress::note_output(std::string_view output) { in_mid_line_ = !output.ends_with('\n'); }

}  // namespace bwprobe
