#include "probe/guest/spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "probe/guest/guest.h"

namespace bwprobe::guest {
namespace {

constexpr std::size_t kSmallestWindow = std::size_t{128} << 10;
constexpr std::size_t kLargestWindow = std::size_t{4} << 20;
// Kept free in each window, to say that the next one could not be had.
constexpr std::size_t kRoomForLoss = 256;

}  // namespace

bool may_grow_to(std::size_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

Spool::~Spool() {
  if (window_ != nullptr) munmap(window_, window_size_);
}

bool Spool::append(std::string_view record) {
  if (full_) return false;
  std::string loss;
  const std::size_t needed = record.size() + kRoomForLoss;
  if (written_ + needed > window_start_ + window_size_ && !move_window(needed)) {
    full_ = true;
    if (window_ == nullptr) return false;
    encoding::put_record(
        loss, Loss::of_work("the temporary directory filled up, and recording stopped early",
                            "set TMPDIR to a place with more room"));
    record = loss;
  }
  // The type byte goes last: until then the record reads as the end of the file.
  char* place = window_ + (written_ - window_start_);
  std::memcpy(place + 1, record.data() + 1, record.size() - 1);
  std::atomic_signal_fence(std::memory_order_release);
  *place = record[0];
  written_ += record.size();
  return !full_;
}

bool Spool::move_window(std::size_t needed) {
  // The file is open only for a moment, because programs close and reuse descriptors.
  const int file =
      open(path_.c_str(), O_RDWR | O_CLOEXEC | (written_ == 0 ? O_CREAT | O_TRUNC : 0), 0600);
  if (file < 0) return false;

  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t start = written_ / page * page;
  const std::size_t size =
      std::max(std::clamp(2 * window_size_, kSmallestWindow, kLargestWindow), needed + page);
  void* window = MAP_FAILED;
  // Allocating first turns a full disk into an error here, not a SIGBUS later.
  if (may_grow_to(start + size) &&
      posix_fallocate(file, static_cast<off_t>(start), static_cast<off_t>(size)) == 0) {
    window = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file,
                  static_cast<off_t>(start));
  }
  close(file);
  if (window == MAP_FAILED) return false;

  if (window_ != nullptr) munmap(window_, window_size_);
  window_ = static_cast<char*>(window);
  window_start_ = start;
  window_size_ = size;
  return true;
}

}  // namespace bwprobe::guest
