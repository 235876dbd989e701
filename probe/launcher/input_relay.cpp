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

Descriptor InputRelay::begin_run() {
  if (file_start_ >= 0) {
    lseek(source_, file_start_, SEEK_SET);
    return Descriptor(fcntl(source_, F_DUPFD_CLOEXEC, 0));
  }
  Pipe pipe(Pipe::Direction::kToChild);
  to_program_ = std::move(pipe.ours);
  sent_ = 0;
  if (source_ended_ && stored_ == 0) to_program_.reset();
  return std::move(pipe.theirs);
}

pollfd InputRelay::interest() const {
  if (!to_program_) return {-1, 0, 0};
  return sent_ < stored_ ? pollfd{to_program_.get(), POLLOUT, 0} : pollfd{source_, POLLIN, 0};
}

void InputRelay::pump() {
  std::array<char, 1 << 16> piece{};
  if (sent_ < stored_) {
    const ssize_t size = pread(store_.get(), piece.data(), piece.size(), sent_);
    const ssize_t written = size > 0 ? write(to_program_.get(), piece.data(), size) : -1;
    if (written > 0) sent_ += written;
    // Otherwise the program has closed its input.
    if (written < 0 && errno != EAGAIN && errno != EINTR) to_program_.reset();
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
  if (source_ended_ && sent_ == stored_) to_program_.reset();
}

}  // namespace bwprobe
