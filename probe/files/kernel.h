#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>

#include "probe/files/path.h"

// File operations that go past our own hooks.

namespace bwprobe::files::kernel {

class File {
 public:
  File(const char* path, int flags, mode_t mode = 0)
      : number_(static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode))) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (number_ >= 0) syscall(SYS_close, number_);
  }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

inline std::int64_t now() {
  timespec time{};
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// Of a link itself.
inline bool status(const char* path, struct stat& into) {
  return syscall(SYS_newfstatat, AT_FDCWD, path, &into, AT_SYMLINK_NOFOLLOW) == 0;
}

inline bool allows(const char* path, int access) {
  return syscall(SYS_faccessat, AT_FDCWD, path, access) == 0;
}

inline bool read_link(const char* path, Path& into) {
  return into.fill([&](char* text, std::size_t room) {
    return syscall(SYS_readlinkat, AT_FDCWD, path, text, room);
  });
}

inline void make_folder(const char* path, mode_t mode = 0755) {
  syscall(SYS_mkdirat, AT_FDCWD, path, mode | S_IRWXU);
}

// Stops at the first name for which `holds` is false.
template <class Predicate>
bool all_names_in(const char* folder, Predicate holds) {
  const File file(folder, O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 1024> entries{};
  long size = 0;
  while ((size = syscall(SYS_getdents64, file.get(), entries.data(), entries.size())) > 0) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      if (name != "." && name != ".." && !holds(name)) return false;
    }
  }
  return size == 0;
}

}  // namespace bwprobe::files::kernel
