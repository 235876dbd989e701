// Lists a folder of which some paths are in the store: first the others, then those.

#include <dirent.h>
#include <glob.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <new>

#include "probe/files/hook.h"
#include "probe/files/locate.h"

namespace bwprobe::files {
namespace {

static_assert(sizeof(dirent) == sizeof(dirent64));

struct Listing {
  Path folder;
  DIR* copies = nullptr;
};

struct Slot {
  std::atomic<DIR*> real;
  Listing* listing;
};

// Few folders have taken paths, and a walk has one open at each depth.
std::array<Slot, 64> g_slots;

Slot* slot_of(DIR* real) {
  const Store* store = Store::get();
  if (store == nullptr || !store->diverts() || real == nullptr) return nullptr;
  for (Slot& slot : g_slots) {
    if (slot.real == real) return &slot;
  }
  return nullptr;
}

DIR* watch(DIR* real, DIR* (*open_plainly)(const char*)) {
  const Store* store = Store::get();
  if (store == nullptr || !store->diverts() || real == nullptr) return real;
  const int saved_errno = errno;
  Path folder;
  if (path_of_folder(dirfd(real), folder) && store->has(Mark::kHasTaken, folder.view())) {
    for (Slot& slot : g_slots) {
      if (DIR* none = nullptr; !slot.real.compare_exchange_strong(none, real)) continue;
      slot.listing = new (std::nothrow)
          Listing{folder, open_plainly(Path(store->tree(), folder.view()).c_str())};
      if (slot.listing == nullptr) slot.real = nullptr;
      break;
    }
  }
  errno = saved_errno;
  return real;
}

dirent* next_entry(DIR* real, dirent* (*read_plainly)(DIR*)) {
  const Slot* slot = slot_of(real);
  if (slot == nullptr) return read_plainly(real);
  Path& path = slot->listing->folder;
  const auto next_in = [&](DIR* folder, bool wants_taken) -> dirent* {
    while (dirent* entry = folder == nullptr ? nullptr : read_plainly(folder)) {
      const std::size_t size = path.size();
      const bool is_taken =
          Store::get()->has(Mark::kTaken, path.add("/").add(entry->d_name).view());
      path.cut(size);
      if (is_taken == wants_taken) return entry;
    }
    return nullptr;
  };
  dirent* entry = next_in(real, false);
  return entry != nullptr ? entry : next_in(slot->listing->copies, true);
}

using GlobError = int (*)(const char*, int);

// libc's own glob and scandir list folders without passing our hooks.
int glob_through_hooks(Next& next, const char* pattern, int flags, GlobError on_error,
                       glob_t* into) {
  if (const Store* store = Store::get();
      store != nullptr && store->diverts() && (flags & GLOB_ALTDIRFUNC) == 0) {
    flags |= GLOB_ALTDIRFUNC;
    into->gl_opendir = [](const char* path) -> void* { return opendir(path); };
    into->gl_readdir = [](void* folder) { return readdir(static_cast<DIR*>(folder)); };
    into->gl_closedir = [](void* folder) { closedir(static_cast<DIR*>(folder)); };
    into->gl_stat = stat;
    into->gl_lstat = lstat;
  }
  return next.as<int(const char*, int, GlobError, glob_t*)>()(pattern, flags, on_error, into);
}

using Filter = int (*)(const dirent*);
using Order = int (*)(const void*, const void*);

int scan_through_hooks(Next& next, const char* path, dirent*** into, Filter wants, Order order) {
  if (const Store* store = Store::get(); store == nullptr || !store->diverts())
    return next.as<int(const char*, dirent***, Filter, Order)>()(path, into, wants, order);
  DIR* folder = opendir(path);
  if (folder == nullptr) return -1;
  std::size_t room = 0;
  while (readdir(folder) != nullptr) ++room;
  rewinddir(folder);
  *into = static_cast<dirent**>(std::calloc(room + 1, sizeof(void*)));
  std::size_t count = 0;
  while (const dirent* entry = *into != nullptr && count < room ? readdir(folder) : nullptr) {
    if (wants != nullptr && wants(entry) == 0) continue;
    if (void* copy = std::malloc(entry->d_reclen))
      (*into)[count++] = static_cast<dirent*>(std::memcpy(copy, entry, entry->d_reclen));
  }
  closedir(folder);
  if (*into == nullptr) return -1;
  if (order != nullptr) std::qsort(*into, count, sizeof(void*), order);
  return static_cast<int>(count);
}

}  // namespace

BWPROBE_HOOK(DIR*, opendir, const char* path) {
  const Located located({path});
  return located ? watch(BWPROBE_NEXT(opendir)(located.path()), BWPROBE_NEXT(opendir)) : nullptr;
}

BWPROBE_HOOK(DIR*, fdopendir, int folder) {
  return watch(BWPROBE_NEXT(fdopendir)(folder), BWPROBE_NEXT(opendir));
}

BWPROBE_HOOK(dirent*, readdir, DIR* real) { return next_entry(real, BWPROBE_NEXT(readdir)); }
BWPROBE_HOOK(dirent*, readdir64, DIR* real) { return next_entry(real, BWPROBE_NEXT(readdir64)); }

BWPROBE_HOOK(void, rewinddir, DIR* real) {
  if (const Slot* slot = slot_of(real); slot != nullptr && slot->listing->copies != nullptr)
    BWPROBE_NEXT(rewinddir)(slot->listing->copies);
  BWPROBE_NEXT(rewinddir)(real);
}

BWPROBE_HOOK(int, closedir, DIR* real) {
  if (Slot* slot = slot_of(real)) {
    if (slot->listing->copies != nullptr) BWPROBE_NEXT(closedir)(slot->listing->copies);
    delete slot->listing;
    slot->real = nullptr;
  }
  return BWPROBE_NEXT(closedir)(real);
}

BWPROBE_HOOK(int, glob, const char* pattern, int flags, GlobError on_error, glob_t* into) {
  return glob_through_hooks(next_glob, pattern, flags, on_error, into);
}
BWPROBE_HOOK(int, glob64, const char* pattern, int flags, GlobError on_error, glob_t* into) {
  return glob_through_hooks(next_glob64, pattern, flags, on_error, into);
}

BWPROBE_HOOK(int, scandir, const char* path, dirent*** into, Filter wants, Order order) {
  return scan_through_hooks(next_scandir, path, into, wants, order);
}
BWPROBE_HOOK(int, scandir64, const char* path, dirent*** into, Filter wants, Order order) {
  return scan_through_hooks(next_scandir64, path, into, wants, order);
}

}  // namespace bwprobe::files
