#pragma once

#include <string_view>

#include "capture/basics.h"

namespace bwprobe {

// Tells the user, on stderr, what is being run and that it is still going.
class Progress {
 public:
  explicit Progress(bool enabled) : enabled_(enabled) {}

  void say(std::string_view message);
  void tick(Time elapsed);
  // Call with what is shown of the program's output, so that no message lands inside its lines.
  void note_output(std::string_view output);

 private:
  bool enabled_;
  Time next_tick_ = 5 * kSecond;
  bool in_mid_line_ = false;
};

}  // namespace bwprobe
