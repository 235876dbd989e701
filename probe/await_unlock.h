#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace bwprobe {

// Waits until the launcher unlocks the file, or dies. It passes no hook, and may be called from a
// signal handler.
inline void await_unlock(const char* path) {
  const int saved_errno = errno;
  if (const long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC); file >= 0) {
    while (syscall(SYS_flock, file, LOCK_SH) != 0 && errno == EINTR) {
    }
    syscall(SYS_close, file);
  }
  errno = saved_errno;
}

}  // namespace bwprobe
