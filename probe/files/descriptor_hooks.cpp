// A descriptor that was opened only for reading leads to the real file, and can change its
// attributes or lock it.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe/files/hook.h"
#include "probe/files/locate.h"

namespace bwprobe::files {
namespace {

// Then the call is made by path, and so is diverted.
bool is_of_a_real_file(int descriptor, Path& path) {
  const Store* store = Store::get();
  return store != nullptr && store->diverts() && path_of_folder(descriptor, path) &&
         path.view().starts_with('/') && !path.view().ends_with(" (deleted)") &&
         !store->leaves_alone(path.view());
}

// Apart, so that other calls to fcntl need no room for a path.
__attribute__((noinline)) void await_turn_to_lock(int descriptor) {
  const Store* store = Store::get();
  if (store == nullptr || !store->is_early()) return;
  if (Path path; is_of_a_real_file(descriptor, path)) store->await_turn();
}

}  // namespace

BWPROBE_HOOK(int, fchmod, int descriptor, mode_t mode) {
  Path path;
  return is_of_a_real_file(descriptor, path) ? chmod(path.c_str(), mode)
                                             : BWPROBE_NEXT(fchmod)(descriptor, mode);
}

BWPROBE_HOOK(int, flock, int descriptor, int operation) {
  await_turn_to_lock(descriptor);
  return BWPROBE_NEXT(flock)(descriptor, operation);
}

// A paused run would hold its lock against the first. The argument is an integer or a pointer.
#define HOOK_CONTROL(name)                                                      \
  BWPROBE_HOOK(int, name, int descriptor, int command, void* argument) {        \
    if (command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||  \
        command == F_OFD_SETLKW)                                                \
      await_turn_to_lock(descriptor);                                           \
    return next_##name.as<int(int, int, ...)>()(descriptor, command, argument); \
  }
HOOK_CONTROL(fcntl)
HOOK_CONTROL(fcntl64)

BWPROBE_HOOK(int, fchown, int descriptor, uid_t user, gid_t group) {
  Path path;
  return is_of_a_real_file(descriptor, path) ? chown(path.c_str(), user, group)
                                             : BWPROBE_NEXT(fchown)(descriptor, user, group);
}

BWPROBE_HOOK(int, futimens, int descriptor, const timespec* times) {
  Path path;
  return is_of_a_real_file(descriptor, path) ? utimensat(AT_FDCWD, path.c_str(), times, 0)
                                             : BWPROBE_NEXT(futimens)(descriptor, times);
}

}  // namespace bwprobe::files
