#pragma once

#include <unistd.h>

#include <chrono>
#include <optional>

#include "capture/encoding.h"
#include "probe/mapped_file.h"
#include "probe/replayer/job.h"

namespace bwprobe::replayer {

// A replayer's end of what job.h describes. The process ends when the launcher has gone.
class Link {
 public:
  explicit Link(const std::string& watch) : watch_(watch, probe::MappedFile::Access::kWrite) {}

  Job next_job() {
    for (std::array<char, 1 << 16> piece{};;) {
      std::string_view rest = received_;
      if (encoding::next_record(rest)) {
        Job job = encoding::get_record<Job>(received_).value();
        received_.erase(0, received_.size() - rest.size());
        return job;
      }
      const ssize_t size = read(STDIN_FILENO, piece.data(), piece.size());
      if (size <= 0) _exit(0);
      received_.append(piece.data(), size);
    }
  }

  template <class Record>
  static void send(const Record& record) {
    std::string bytes;
    encoding::put_record(bytes, record);
    for (std::string_view rest = bytes; !rest.empty();) {
      const ssize_t size = write(STDIN_FILENO, rest.data(), rest.size());
      if (size <= 0) _exit(0);
      rest.remove_prefix(size);
    }
  }

  // Says what comes next, and when to give up on it.
  void watch(std::string_view kernel = {}, Time limit = kTimeForAnyStep) {
    Watch& watch = *watch_.as<Watch>();
    watch.kernel[kernel.copy(watch.kernel.data(), watch.kernel.size() - 1)] = 0;
    watch.deadline =
        std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count() +
        limit;
  }

 private:
  probe::MappedFile watch_;
  std::string received_;
};

}  // namespace bwprobe::replayer
