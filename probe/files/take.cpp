#include "probe/files/take.h"

#include <sys/file.h>
#include <sys/resource.h>
#include <sys/sendfile.h>

#include <cerrno>
#include <charconv>
#include <csignal>

#include "probe/files/kernel.h"

namespace bwprobe::files {
namespace {

// The first run waits for each copy, and its timers may be running.
constexpr off_t kLargestKept = off_t{64} << 20;
constexpr int kDeepestCopy = 16;

// One thread of one process copies at a time. A signal handler must not wait for its own thread.
class Turn {
 public:
  explicit Turn(const Store& store) : folder_(Path(store.folder()).c_str(), O_RDONLY) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
    syscall(SYS_flock, folder_.get(), LOCK_EX);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    // Closing is not enough if a forked child has the descriptor too.
    syscall(SYS_flock, folder_.get(), LOCK_UN);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  kernel::File folder_;
  sigset_t before_{};
};

class Copier {
 public:
  Copier(Store& store, std::string_view path, Use use)
      : store_(store), use_(use), copy_(store.tree(), path) {}

  bool copy(int depth = 0) {
    struct stat status {};
    if (copy_.is_too_long() || depth > kDeepestCopy || !kernel::status(original(), status))
      return false;
    if (!copy_content(status, depth)) return false;
    const std::array times = {status.st_atim, status.st_mtim};
    syscall(SYS_utimensat, AT_FDCWD, copy_.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
    return true;
  }

  // Half a folder's copy would pass for the whole one.
  void discard() {
    kernel::all_names_in(copy_.c_str(), [&](std::string_view name) {
      copy_.add("/").add(name);
      if (!store_.has(Mark::kTaken, original())) discard();
      copy_.drop_name();
      return true;
    });
    if (syscall(SYS_unlinkat, AT_FDCWD, copy_.c_str(), 0) != 0)
      syscall(SYS_unlinkat, AT_FDCWD, copy_.c_str(), AT_REMOVEDIR);
  }

 private:
  [[nodiscard]] const char* original() const { return copy_.c_str() + store_.tree().size(); }

  bool copy_content(const struct stat& status, int depth) {
    // Many small files take as long as a large one.
    if (!store_.diverts() && !store_.spend(16 << 10)) return false;
    if (S_ISREG(status.st_mode)) return copy_file(status);
    if (S_ISLNK(status.st_mode)) return copy_link();
    if (!S_ISDIR(status.st_mode))
      return syscall(SYS_mknodat, AT_FDCWD, copy_.c_str(), status.st_mode, status.st_rdev) == 0;
    kernel::make_folder(copy_.c_str(), status.st_mode & ALLPERMS);
    return kernel::all_names_in(original(), [&](std::string_view name) {
      copy_.add("/").add(name);
      const bool is_done = store_.has(Mark::kTaken, original()) || copy(depth + 1);
      copy_.drop_name();
      return is_done;
    });
  }

  __attribute__((noinline)) bool copy_link() {
    Path target;
    return kernel::read_link(original(), target) &&
           syscall(SYS_symlinkat, target.c_str(), AT_FDCWD, copy_.c_str()) == 0;
  }

  bool copy_file(const struct stat& status) {
    const bool is_large = status.st_size > kLargestKept;
    if (!store_.diverts() && (is_large || !store_.spend(status.st_size))) return false;
    const bool is_dropped = store_.diverts() && (use_ == Use::kOverwrite || use_ == Use::kRemove);
    // Going past `ulimit -f` would kill the program.
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    if (!is_dropped && static_cast<rlim_t>(status.st_size) > limit.rlim_cur) return false;
    const kernel::File to(copy_.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (!to || syscall(SYS_fchmod, to.get(), status.st_mode & ACCESSPERMS) != 0) return false;
    if (is_dropped) return true;
    if (is_large && use_ == Use::kAppend) return ftruncate(to.get(), status.st_size) == 0;
    const kernel::File from(original(), O_RDONLY);
    ssize_t sent = 0;
    while ((sent = sendfile(to.get(), from.get(), nullptr, kLargestKept)) > 0) {
    }
    return sent == 0;
  }

  Store& store_;
  Use use_;
  Path copy_;
};

bool holds_only_taken_paths(const Store& store, const Path& folder) {
  return kernel::all_names_in(folder.c_str(), [&](std::string_view name) {
    return store.has(Mark::kTaken, Path(folder.view(), "/").add(name).view());
  });
}

bool may_change_folder_of(Path path) {
  path.drop_name();
  return kernel::allows(path.c_str(), W_OK);
}

// `status` is null if there is nothing at the path.
bool can_change(const Store& store, const Path& path, const struct stat* status, Use use) {
  if (status == nullptr)
    return use != Use::kAttributes && use != Use::kMove && may_change_folder_of(path);
  switch (use) {
    case Use::kRead:
    case Use::kCreate:
      return false;
    case Use::kWrite:
    case Use::kAppend:
    case Use::kOverwrite:
      return S_ISREG(status->st_mode) && kernel::allows(path.c_str(), W_OK);
    case Use::kAttributes:
      return S_ISREG(status->st_mode) || S_ISLNK(status->st_mode) || S_ISDIR(status->st_mode);
    case Use::kRemove:
      return may_change_folder_of(path) &&
             (!S_ISDIR(status->st_mode) || holds_only_taken_paths(store, path));
    case Use::kMove:
      return may_change_folder_of(path);
  }
  return false;
}

void note_delay(const Store& store, std::int64_t began) {
  std::array<char, 64> text{};
  char* end = text.data();
  for (const std::int64_t number : {std::int64_t{getpid()}, began, kernel::now() - began}) {
    end = std::to_chars(end, &text.back(), number).ptr;
    *end++ = ' ';
  }
  store.note(Note::kDelayed, {text.data(), end});
}

void mark_taken(Store& store, std::string_view path) {
  store.add(Mark::kTakenName, last_name(path));
  store.add(Mark::kHasTaken, {path.data(), path.rfind('/')});
  store.add(Mark::kTaken, path);
}

}  // namespace

void make_way(const Store& store, std::string_view path) {
  Path folder(store.tree(), {path.data(), path.rfind('/')});
  if (kernel::allows(folder.c_str(), F_OK)) return;
  folder.cut(store.tree().size());
  for (std::string_view name = next_name(path); !path.empty(); name = next_name(path))
    kernel::make_folder(folder.add("/").add(name).c_str());
}

Taking take(Store& store, const Path& path, Use use) {
  if (!store.diverts() && (is_cache(path.view()) || store.has(Mark::kNotKept, path.view())))
    return Taking::kLeft;
  const Turn turn(store);
  if (store.has(Mark::kTaken, path.view())) return Taking::kInStore;
  struct stat status {};
  const bool exists = kernel::status(path.c_str(), status);
  if (!can_change(store, path, exists ? &status : nullptr, use)) return Taking::kLeft;
  if (exists) make_way(store, path.view());
  if (exists && use == Use::kAttributes && S_ISDIR(status.st_mode)) {
    // The tree's bare folder gets the change, and nothing is copied.
    kernel::make_folder(Path(store.tree(), path.view()).c_str());
    return Taking::kInStore;
  }
  errno = ENOSPC;
  const std::int64_t began = kernel::now();
  const bool is_kept = !store.is_full() && (!exists || Copier(store, path.view(), use).copy());
  const int error = errno;
  if (is_kept) mark_taken(store, path.view());
  if (!is_kept && exists) Copier(store, path.view(), use).discard();
  if (!store.diverts()) {
    if (exists) note_delay(store, began);
    if (!is_kept) store.add(Mark::kNotKept, path.view());
    store.note(is_kept ? Note::kChanged : Note::kNotKept, path.view());
  }
  errno = error;
  return is_kept ? Taking::kInStore : Taking::kFailed;
}

}  // namespace bwprobe::files
