#include "probe/launcher/output_log.h"

#include <fmt/format.h>
#include <unistd.h>

namespace bwprobe {

void OutputLog::add(int stream, std::string_view text, Time time) {
  std::string& line = unfinished_[stream == STDOUT_FILENO ? 0 : 1];
  for (const char c : text) {
    // Progress lines end in a carriage return.
    if (c == '\n' || c == '\r') {
      end_line(line, time);
    } else if (line.size() < kMaxLineBytes) {
      line.push_back(c);
    }
  }
}

void OutputLog::end_line(std::string& line, Time time) {
  if (line.empty()) return;
  if (head_.size() < kLinesAtEachEnd) {
    head_.push_back({time, line});
  } else {
    tail_.push_back({time, line});
    if (tail_.size() > kLinesAtEachEnd) {
      tail_.pop_front();
      ++dropped_;
    }
  }
  line.clear();
}

void OutputLog::move_into(Capture& capture, Time end) {
  for (std::string& line : unfinished_) end_line(line, end);
  capture.output = std::move(head_);
  capture.output.insert(capture.output.end(), tail_.begin(), tail_.end());
  if (dropped_ > 0) {
    capture.losses.push_back(
        {View::kTimeline,
         fmt::format("{} lines in the middle of the program's output were not checked for figures",
                     dropped_),
         ""});
  }
}

}  // namespace bwprobe
