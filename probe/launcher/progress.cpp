#include "probe/launcher/progress.h"

#include <fmt/format.h>

namespace bwprobe {
namespace {

constexpr Time kFirstTick = 5 * kSecond;
constexpr Time kLongestSilence = 60 * kSecond;

}  // namespace

void Progress::say(std::string_view message) {
  if (!enabled_) return;
  std::fputs(fmt::format("{}bwprobe: {}\n", in_mid_line_ ? "\n" : "", message).c_str(), stderr);
  in_mid_line_ = false;
}

void Progress::begin(std::string step, std::optional<Time> expected) {
  step_ = std::move(step);
  expected_ = expected;
  next_tick_ = kFirstTick;
  say(step_);
}

void Progress::tick(Time elapsed) {
  if (elapsed < next_tick_ || in_mid_line_) return;
  next_tick_ = elapsed + std::min(elapsed, kLongestSilence);
  say(fmt::format(
      "{}, {} s so far{}", step_, elapsed / kSecond,
      expected_ ? fmt::format(" (the first run took {} s)", *expected_ / kSecond) : ""));
}

void Progress::note_output(std::string_view output) { in_mid_line_ = !output.ends_with('\n'); }

}  // namespace bwprobe
