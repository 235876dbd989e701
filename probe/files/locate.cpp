#include "probe/files/locate.h"

#include <cerrno>
#include <charconv>

#include "probe/files/kernel.h"
#include "probe/files/sharing.h"

namespace bwprobe::files {
namespace {

constexpr int kMostLinks = 40;

bool may_be_in_store(const Store& store, std::string_view path) {
  for (std::string_view name; !(name = next_name(path)).empty();) {
    if (name == ".." || store.may_have(Mark::kTakenName, name)) return true;
  }
  return false;
}

bool is_taken(const Store& store, std::string_view path) {
  for (std::string_view rest = path; !next_name(rest).empty();) {
    if (store.has(Mark::kTaken, {path.data(), path.size() - rest.size()})) return true;
  }
  return false;
}

// Resolves a path as the kernel would, if the store's copies stood in the places of theirs.
class Walk {
 public:
  Walk(const Store& store, Path& reached) : store_(store), reached_(reached) {}

  // Returns an error number, or 0. The last name need not exist.
  int follow(const Request& request) {
    if (*request.path != '/') {
      if (!path_of_folder(request.folder, scratch_)) return errno;
      reached_.add(store_.outside(scratch_.view() == "/" ? "" : scratch_.view()));
    }
    ahead_.add(request.path);
    rest_ = ahead_.view();
    for (std::string_view name; !(name = next_name(rest_)).empty();) {
      if (name == "..") reached_.drop_name();
      if (name == ".." || name == ".") continue;
      reached_.add("/").add(name);
      if (store_.leaves_alone(reached_.view())) {
        reached_.add(rest_);
        if (!is_under(reached_.view(), store_.tree())) break;
        // The program has learnt a path in the store, as from /proc.
        restart(store_.outside(reached_.view()), "");
      } else if (const int error = enter(request.follows_link); error != 0) {
        return error;
      }
    }
    return ahead_.is_too_long() || reached_.is_too_long() ? ENAMETOOLONG : 0;
  }

 private:
  int enter(bool follows_last_link) {
    const bool is_last = rest_.find_first_not_of('/') == std::string_view::npos;
    if (is_last && !follows_last_link) return 0;
    const bool is_diverted = store_.diverts() && is_taken(store_, reached_.view());
    const Path place(is_diverted ? store_.tree() : "", reached_.view());
    struct stat status {};
    if (!kernel::status(place.c_str(), status)) return is_last ? 0 : errno;
    if (!S_ISLNK(status.st_mode)) return is_last || S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    if (++links_ > kMostLinks) return ELOOP;
    if (!kernel::read_link(place.c_str(), scratch_)) return errno;
    reached_.drop_name();
    restart(scratch_.view(), rest_);
    return 0;
  }

  void restart(std::string_view path, std::string_view then) {
    ahead_ = Path(path, then);
    rest_ = ahead_.view();
    if (rest_.starts_with('/')) reached_.cut(0);
  }

  const Store& store_;
  Path& reached_;
  Path ahead_;
  Path scratch_;
  std::string_view rest_;  // Of `ahead_`.
  int links_ = 0;
};

// Apart, so that its paths are off the stack again before the store copies anything.
__attribute__((noinline)) int resolve(const Store& store, const Request& request, Path& into) {
  return Walk(store, into).follow(request);
}

}  // namespace

bool path_of_folder(int folder, Path& into) {
  if (folder == AT_FDCWD) {
    return into.fill([](char* text, std::size_t room) {
      return std::max(syscall(SYS_getcwd, text, room) - 1, -1L);
    });
  }
  std::array<char, 32> link = {"/proc/self/fd/"};
  std::to_chars(link.data() + std::strlen(link.data()), &link.back(), folder);
  return kernel::read_link(link.data(), into);
}

std::optional<timespec> change_of_folder(const Request& request) {
  const Store* store = Store::get();
  if (store == nullptr || !store->diverts() || request.path == nullptr || *request.path == 0)
    return std::nullopt;
  const int saved_errno = errno;
  Path folder;
  struct stat status {};
  const bool has_changed = resolve(*store, request, folder) == 0 &&
                           store->may_have(Mark::kHasTaken, folder.view()) &&
                           kernel::status(Path(store->tree(), folder.view()).c_str(), status);
  errno = saved_errno;
  return has_changed ? std::optional(status.st_mtim) : std::nullopt;
}

Located::Located(const Request& request) : path_(request.path) {
  Store* store = Store::get();
  if (store == nullptr || path_ == nullptr || *path_ == 0) return;
  if (request.use == Use::kRead && !(store->diverts() && may_be_in_store(*store, path_))) return;
  if (request.use != Use::kRead) await_turn_to_change(path_);
  const int saved_errno = errno;
  const int error = rewrite(*store, request);
  // The first run goes ahead whatever happens here.
  has_failed_ = error != 0 && store->diverts();
  errno = has_failed_ ? error : saved_errno;
}

__attribute__((noinline)) int Located::rewrite(Store& store, const Request& request) {
  if (const int error = resolve(store, request, room_); error != 0) return error;
  const std::string_view given = request.path;
  const bool changes = request.use != Use::kRead && !store.leaves_alone(room_.view());
  bool is_in_store = is_taken(store, room_.view());
  if (changes && !is_in_store) {
    const Taking taking = take(store, room_, request.use);
    if (taking == Taking::kFailed) return errno;
    is_in_store = taking == Taking::kInStore;
  }
  // A link has a name of its own.
  if (changes && is_in_store && last_name(given) != last_name(room_.view()))
    store.add(Mark::kTakenName, last_name(given));
  if (!store.diverts() || room_.size() == 0) return 0;
  if (changes && is_in_store) make_way(store, room_.view());
  if (is_in_store) room_ = Path(store.tree(), room_.view());
  if (given.ends_with('/')) room_.add("/");
  path_ = room_.c_str();
  return room_.is_too_long() ? ENAMETOOLONG : 0;
}

}  // namespace bwprobe::files
