// The calls that take a path, and need only be given another one.

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "probe/files/hook.h"
#include "probe/files/locate.h"
#include "probe/files/sharing.h"

namespace bwprobe::files {
namespace {

// All these calls take and return only integers and pointers, which travel in the same registers
// whatever their types. So one signature serves them all.
using Word = std::intptr_t;
using Words = std::array<Word, 6>;

template <class T>
T* pointer(Word word) {
  return reinterpret_cast<T*>(word);
}

struct Argument {
  std::size_t index;
  Request request;
};

Argument path(const Words& w, std::size_t index, Use use, bool follows_link = true) {
  return {index, {pointer<const char>(w[index]), use, follows_link}};
}

// With the folder's descriptor before it.
Argument path_at(const Words& w, std::size_t index, Use use, bool follows_link = true) {
  Argument argument = path(w, index, use, follows_link);
  argument.request.folder = static_cast<int>(w[index - 1]);
  return argument;
}

bool follows(Word flags) { return (flags & AT_SYMLINK_NOFOLLOW) == 0; }

Argument opened(Argument argument, Word flags) {
  const bool creates = (flags & O_CREAT) != 0;
  const bool must_be_new = creates && (flags & O_EXCL) != 0;
  const Word access = flags & O_ACCMODE;
  argument.request.follows_link = !must_be_new && (flags & O_NOFOLLOW) == 0;
  argument.request.use = (flags & O_PATH) != 0    ? Use::kRead
                         : must_be_new            ? Use::kCreate
                         : (flags & O_TRUNC) != 0 ? Use::kOverwrite
                         : access == O_RDONLY     ? (creates ? Use::kCreate : Use::kRead)
                         : access == O_WRONLY && (flags & O_APPEND) != 0 ? Use::kAppend
                                                                         : Use::kWrite;
  await_turn_if_shared(argument.request);
  return argument;
}

Argument streamed(const Words& w) {
  std::string_view mode = pointer<const char>(w[1]);
  mode = {mode.data(), std::min(mode.find(','), mode.size())};
  const auto has = [&](char letter) { return mode.find(letter) != std::string_view::npos; };
  Word flags = has('+') ? O_RDWR : mode.starts_with('r') ? O_RDONLY : O_WRONLY;
  if (mode.starts_with('w')) flags |= O_CREAT | O_TRUNC;
  if (mode.starts_with('a')) flags |= O_CREAT | O_APPEND;
  return opened(path(w, 0, Use::kRead), flags | (has('x') ? O_EXCL : 0));
}

// Renaming replaces its target only if it has no flags.
Use as_target(Word flags) {
  return (flags & RENAME_EXCHANGE) != 0    ? Use::kMove
         : (flags & RENAME_NOREPLACE) != 0 ? Use::kCreate
                                           : Use::kRemove;
}

Word call(Next& next, const Words& w) {
  return next.as<Word(Word, ...)>()(w[0], w[1], w[2], w[3], w[4], w[5]);
}

Word forward(Next& next, Word failure, Words w, const Argument& argument) {
  const Located located(argument.request);
  w[argument.index] = reinterpret_cast<Word>(located.path());
  return located ? call(next, w) : failure;
}

Word forward(Next& next, Word failure, Words w, const Argument& from, const Argument& to) {
  const Located source(from.request);
  // A call that cannot succeed must not empty its target's copy.
  struct stat status {};
  if (!source || (source.is_rewritten() && syscall(SYS_newfstatat, AT_FDCWD, source.path(), &status,
                                                   AT_SYMLINK_NOFOLLOW) != 0)) {
    return failure;
  }
  w[from.index] = reinterpret_cast<Word>(source.path());
  return forward(next, failure, w, to);
}

// Python lists a folder again, to import from it, only if its time has changed.
Word with_folder_time(Word result, const Request& request, Word into) {
  auto* status = pointer<struct stat>(into);
  if (result == 0 && S_ISDIR(status->st_mode))
    status->st_mtim = change_of_folder(request).value_or(status->st_mtim);
  return result;
}

// These go straight to the kernel: a libc before 2.33 has no stat for dlsym to find, and a later
// one no __xstat.
Word stat_at(Word folder, Word name, Word into, Word flags) {
  const Request request{pointer<const char>(name), Use::kRead, follows(flags),
                        static_cast<int>(folder)};
  const Located located(request);
  if (!located) return -1;
  return with_folder_time(syscall(SYS_newfstatat, folder, located.path(), into, flags), request,
                          into);
}

}  // namespace

using enum Use;

#define FORWARD(name, failure, ...)                                                \
  BWPROBE_HOOK(Word, name, Word w0, Word w1, Word w2, Word w3, Word w4, Word w5) { \
    const Words w = {w0, w1, w2, w3, w4, w5};                                      \
    return forward(next_##name, failure, w, __VA_ARGS__);                          \
  }
#define HOOK(name, ...) FORWARD(name, -1, __VA_ARGS__)
#define HOOK_AND_64(name, ...) HOOK(name, __VA_ARGS__) HOOK(name##64, __VA_ARGS__)

// clang-format off
HOOK_AND_64(open, opened(path(w, 0, kRead), w[1]))
HOOK_AND_64(openat, opened(path_at(w, 1, kRead), w[2]))
HOOK(__open_2, opened(path(w, 0, kRead), w[1]))
HOOK(__open64_2, opened(path(w, 0, kRead), w[1]))
HOOK(__openat_2, opened(path_at(w, 1, kRead), w[2]))
HOOK(__openat64_2, opened(path_at(w, 1, kRead), w[2]))
HOOK_AND_64(creat, path(w, 0, kOverwrite))
HOOK_AND_64(truncate, path(w, 0, kWrite))
FORWARD(fopen, 0, streamed(w))
FORWARD(fopen64, 0, streamed(w))
FORWARD(freopen, 0, streamed(w))
FORWARD(freopen64, 0, streamed(w))
FORWARD(posix_spawn_file_actions_addopen, ENOENT, opened(path(w, 2, kRead), w[3]))
FORWARD(posix_spawn_file_actions_addchdir_np, ENOENT, path(w, 1, kRead))

HOOK_AND_64(statfs, path(w, 0, kRead))
HOOK_AND_64(statvfs, path(w, 0, kRead))
HOOK(statx, path_at(w, 1, kRead, follows(w[2])))
HOOK(access, path(w, 0, kRead))
HOOK(eaccess, path(w, 0, kRead))
HOOK(euidaccess, path(w, 0, kRead))
HOOK(faccessat, path_at(w, 1, kRead, follows(w[3])))
HOOK(readlink, path(w, 0, kRead, false))
HOOK(readlinkat, path_at(w, 1, kRead, false))
HOOK(__readlink_chk, path(w, 0, kRead, false))
HOOK(chdir, path(w, 0, kRead))
HOOK(pathconf, path(w, 0, kRead))
HOOK(getxattr, path(w, 0, kRead))
HOOK(lgetxattr, path(w, 0, kRead, false))
HOOK(listxattr, path(w, 0, kRead))
HOOK(llistxattr, path(w, 0, kRead, false))
HOOK(inotify_add_watch, path(w, 1, kRead))

HOOK(mkdir, path(w, 0, kCreate, false))
HOOK(mkdirat, path_at(w, 1, kCreate, false))
HOOK(mkfifo, path(w, 0, kCreate, false))
HOOK(mkfifoat, path_at(w, 1, kCreate, false))
HOOK(mknod, path(w, 0, kCreate, false))
HOOK(mknodat, path_at(w, 1, kCreate, false))
HOOK(symlink, path(w, 1, kCreate, false))
HOOK(symlinkat, path_at(w, 2, kCreate, false))
HOOK(link, path(w, 0, kAttributes, false), path(w, 1, kCreate, false))
HOOK(linkat, path_at(w, 1, kAttributes, (w[4] & AT_SYMLINK_FOLLOW) != 0), path_at(w, 3, kCreate, false))
HOOK(rename, path(w, 0, kMove, false), path(w, 1, kRemove, false))
HOOK(renameat, path_at(w, 1, kMove, false), path_at(w, 3, kRemove, false))
HOOK(renameat2, path_at(w, 1, kMove, false), path_at(w, 3, as_target(w[4]), false))
HOOK(remove, path(w, 0, kRemove, false))
HOOK(rmdir, path(w, 0, kRemove, false))
HOOK(unlink, path(w, 0, kRemove, false))
HOOK(unlinkat, path_at(w, 1, kRemove, false))

HOOK(chmod, path(w, 0, kAttributes))
HOOK(lchmod, path(w, 0, kAttributes, false))
HOOK(fchmodat, path_at(w, 1, kAttributes, follows(w[3])))
HOOK(chown, path(w, 0, kAttributes))
HOOK(lchown, path(w, 0, kAttributes, false))
HOOK(fchownat, path_at(w, 1, kAttributes, follows(w[4])))
HOOK(utime, path(w, 0, kAttributes))
HOOK(utimes, path(w, 0, kAttributes))
HOOK(lutimes, path(w, 0, kAttributes, false))
HOOK(utimensat, path_at(w, 1, kAttributes, follows(w[3])))
HOOK(setxattr, path(w, 0, kAttributes))
HOOK(lsetxattr, path(w, 0, kAttributes, false))
HOOK(removexattr, path(w, 0, kAttributes))
HOOK(lremovexattr, path(w, 0, kAttributes, false))

BWPROBE_HOOK(Word, stat, Word name, Word into) { return stat_at(AT_FDCWD, name, into, 0); }
BWPROBE_HOOK(Word, lstat, Word name, Word into) { return stat_at(AT_FDCWD, name, into, AT_SYMLINK_NOFOLLOW); }
BWPROBE_HOOK(Word, fstatat, Word folder, Word name, Word into, Word flags) { return stat_at(folder, name, into, flags); }
BWPROBE_HOOK(Word, stat64, Word name, Word into) { return stat_at(AT_FDCWD, name, into, 0); }
BWPROBE_HOOK(Word, lstat64, Word name, Word into) { return stat_at(AT_FDCWD, name, into, AT_SYMLINK_NOFOLLOW); }
BWPROBE_HOOK(Word, fstatat64, Word folder, Word name, Word into, Word flags) { return stat_at(folder, name, into, flags); }
BWPROBE_HOOK(Word, __xstat, Word, Word name, Word into) { return stat_at(AT_FDCWD, name, into, 0); }
BWPROBE_HOOK(Word, __xstat64, Word, Word name, Word into) { return stat_at(AT_FDCWD, name, into, 0); }
BWPROBE_HOOK(Word, __lxstat, Word, Word name, Word into) { return stat_at(AT_FDCWD, name, into, AT_SYMLINK_NOFOLLOW); }
BWPROBE_HOOK(Word, __lxstat64, Word, Word name, Word into) { return stat_at(AT_FDCWD, name, into, AT_SYMLINK_NOFOLLOW); }
BWPROBE_HOOK(Word, __fxstatat, Word, Word folder, Word name, Word into, Word flags) { return stat_at(folder, name, into, flags); }
BWPROBE_HOOK(Word, __fxstatat64, Word, Word folder, Word name, Word into, Word flags) { return stat_at(folder, name, into, flags); }
// clang-format on

}  // namespace bwprobe::files
