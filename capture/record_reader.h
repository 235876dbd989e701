#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "capture/capture.h"
#include "capture/encoding.h"

namespace bwprobe {

// Adds a stream of records to a capture, in pieces of any size.
class RecordReader {
 public:
  static constexpr std::uint64_t kMaxRecords = 100'000'000;

  explicit RecordReader(Capture& capture) : capture_(capture) {}

  // Throws InputError on a malformed record; the earlier ones stay in the capture.
  void feed(std::string_view bytes);
  [[nodiscard]] bool saw_end_mark() const { return saw_end_mark_; }

 private:
  void add(const encoding::RawRecord& record);

  Capture& capture_;
  std::string pending_;
  std::uint64_t records_ = 0;
  bool saw_end_mark_ = false;
};

}  // namespace bwprobe
