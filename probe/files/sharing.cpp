#include "probe/files/sharing.h"

#include <sys/ipc.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>

#include "probe/files/hook.h"
#include "probe/files/kernel.h"

namespace bwprobe::files {
namespace {

bool serves_any_number(std::string_view device) {
  constexpr auto kDevices = std::to_array<std::string_view>(
      {"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/nvidia", "/dev/dxg"});
  return std::ranges::any_of(kDevices, [&](auto known) { return device.starts_with(known); });
}

// Libraries put the process's id in the name, or make one up as Python's multiprocessing does.
// The driver only looks for its own.
bool is_of_this_process(std::string_view name) {
  std::array<char, 16> id{};
  const char* end = std::to_chars(id.begin(), id.end(), getpid()).ptr;
  return name.find({id.data(), static_cast<std::size_t>(end - id.data())}) !=
             std::string_view::npos ||
         name.starts_with("/mp-") || name.find("cuda_injection") != std::string_view::npos;
}

}  // namespace

void await_turn() {
  if (const Store* store = Store::get()) store->await_turn();
}

void await_turn_if_shared(const Request& request) {
  const Store* store = Store::get();
  if (store == nullptr || !store->is_early() || request.path == nullptr) return;
  const int saved_errno = errno;
  struct stat status {};
  const bool exists = syscall(SYS_newfstatat, request.folder, request.path, &status, 0) == 0;
  errno = saved_errno;
  const bool is_stream = exists && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
  if (is_stream && !serves_any_number(request.path)) store->await_turn();
}

void await_turn_to_change(const char* path) {
  if (is_under(path, "/dev/shm") && !is_of_this_process(path)) await_turn();
}

BWPROBE_HOOK(int, shm_open, const char* name, int flags, mode_t mode) {
  if ((flags & (O_ACCMODE | O_CREAT)) != O_RDONLY && !is_of_this_process(name)) await_turn();
  return BWPROBE_NEXT(shm_open)(name, flags, mode);
}

BWPROBE_HOOK(void*, sem_open, const char* name, int flags, mode_t mode, unsigned value) {
  if (!is_of_this_process(name)) await_turn();
  return BWPROBE_NEXT(sem_open)(name, flags, mode, value);
}

BWPROBE_HOOK(int, shm_unlink, const char* name) {
  if (!is_of_this_process(name)) await_turn();
  return BWPROBE_NEXT(shm_unlink)(name);
}

BWPROBE_HOOK(int, sem_unlink, const char* name) {
  if (!is_of_this_process(name)) await_turn();
  return BWPROBE_NEXT(sem_unlink)(name);
}

// As in a script that ends an old server by its name.
BWPROBE_HOOK(int, kill, pid_t process, int signal) {
  if (signal != 0 && process != 0 && getpgid(std::abs(process)) != getpgrp()) await_turn();
  return BWPROBE_NEXT(kill)(process, signal);
}

BWPROBE_HOOK(int, shmget, key_t key, std::size_t size, int flags) {
  if (key != IPC_PRIVATE) await_turn();
  return BWPROBE_NEXT(shmget)(key, size, flags);
}

// Outside its group, a process could not be paused, or told from one of the first run.
BWPROBE_HOOK(int, setpgid, pid_t process, pid_t group) {
  await_turn();
  return BWPROBE_NEXT(setpgid)(process, group);
}

BWPROBE_HOOK(pid_t, setsid, void) {
  await_turn();
  return BWPROBE_NEXT(setsid)();
}

}  // namespace bwprobe::files
