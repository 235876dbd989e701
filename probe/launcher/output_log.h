#pragma once

#include <array>
#include <deque>
#include <string_view>

#include "capture/capture.h"

namespace bwprobe {

// Keeps the beginning and the end of what the program prints, line by line, for the timing audit.
class OutputLog {
 public:
  static constexpr std::size_t kLinesAtEachEnd = 5000;
  static constexpr std::size_t kMaxLineBytes = 1024;

  void add(int stream, std::string_view text, Time time);
  void move_into(Capture& capture, Time end);

 private:
  void end_line(std::string& line, Time time);

  std::array<std::string, 2> unfinished_;  // Of stdout and of stderr.
  std::vector<OutputLine> head_;
  std::deque<OutputLine> tail_;
  std::uint64_t dropped_ = 0;
};

}  // namespace bwprobe
