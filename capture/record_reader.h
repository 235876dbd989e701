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

  // The allowance is for the bytes that are fed, and for the records that they become.
  explicit RecordReader(Capture& capture, encoding::Allowance allowance = {})
      : capture_(capture), allowance_(allowance) {}

  // For a capture that is made of several streams, and must stay within the limit.
  void count_as_read(std::uint64_t records) { records_ += records; }
  [[nodiscard]] std::uint64_t records() const { return records_; }

  void allow_more(std::uint64_t bytes) { allowance_.bytes += bytes; }

  // Throws InputError on a malformed record; the earlier ones stay in the capture.
  void feed(std::string_view bytes);
  [[nodiscard]] bool saw_end_mark() const { return saw_end_mark_; }

 private:
  void add(const encoding::RawRecord& record);

  Capture& capture_;
  encoding::Allowance allowance_;
  std::string pending_;
  std::uint64_t records_ = 0;
  bool saw_end_mark_ = false;
};

}  // namespace bwprobe
