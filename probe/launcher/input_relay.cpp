#include "probe/launcher/input_relay.h"

#include <fcntl.h>

#include <array>
#include <cerrno>

#include "capture/error.h"

namespace bwprobe {

InputRelay::InputRelay(int source, const std::filesystem::path& store)
    : source_(source), store_(open(store.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)) {
  if (source < 0) {
    source_ended_ = true;
  } else if (isatty(source) == 0) {
    file_start_ = lseek(source, 0, SEEK_CUR);
  } else {
    // Reading the terminal from the background would stop us.
    source_ended_ = tcgetpgrp(source) != getpgrp();
  }
}

Descriptor InputRelay::begin_run(Feed& feed, bool is_early) const {
  if (file_start_ >= 0) {
    // Two runs at once need a position each.
    Descriptor file(
        is_early ? open(("/proc/self/fd/" + std::to_string(source_)).c_str(), O_RDONLY | O_CLOEXEC)
                 : fcntl(source_, F_DUPFD_CLOEXEC, 0));
    lseek(file.get(), file_start_, SEEK_SET);
    return file;
  }
  Pipe pipe(Pipe::Direction::kToChild);
  feed.to_program = std::move(pipe.ours);
  if (source_ended_ && stored_ == 0) feed.to_program.reset();
  return std::move(pipe.theirs);
}

pollfd InputRelay::interest(const Feed& feed) const {
  if (!feed.to_program) return {-1, 0, 0};
  return feed.sent < stored_ ? pollfd{feed.to_program.get(), POLLOUT, 0}
                             : pollfd{source_, POLLIN, 0};
}

void InputRelay::pump(Feed& feed) {
  std::array<char, 1 << 16> piece{};
  if (feed.sent < stored_) {
    const ssize_t size = pread(store_.get(), piece.data(), piece.size(), feed.sent);
    const ssize_t written = size > 0 ? write(feed.to_program.get(), piece.data(), size) : -1;
    if (written > 0) feed.sent += written;
    // Otherwise the program has closed its input.
    if (written < 0 && errno != EAGAIN && errno != EINTR) feed.to_program.reset();
  } else if (const ssize_t size = read(source_, piece.data(), piece.size()); size > 0) {
    if (pwrite(store_.get(), piece.data(), size, stored_) != size) {
      throw RecordingError(
          "cannot keep the program's input for its later runs: set TMPDIR to a place with more "
          "room");
    }
    stored_ += size;
  } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
    source_ended_ = true;
  }
  if (source_ended_ && feed.sent == stored_) feed.to_program.reset();
}

}  // namespace bwprobe
