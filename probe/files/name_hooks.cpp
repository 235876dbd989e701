// The calls that give the program a path. It must not be one in the store.

#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "probe/files/hook.h"
#include "probe/files/locate.h"

namespace bwprobe::files {
namespace {

char* as_outside(char* path) {
  const Store* store = Store::get();
  if (path == nullptr || store == nullptr) return path;
  const std::string_view outside = store->outside(path);
  return static_cast<char*>(std::memmove(path, outside.data(), outside.size() + 1));
}

// libc's own would make the file without passing our hooks.
template <class Create>
int create_unique(char* pattern, int suffix, Create create) {
  constexpr std::string_view kBlank = "XXXXXX";
  constexpr std::string_view kLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  const std::size_t size = std::strlen(pattern);
  if (suffix < 0 || size < suffix + kBlank.size() ||
      !std::string_view(pattern, size - suffix).ends_with(kBlank)) {
    errno = EINVAL;
    return -1;
  }
  char* blank = pattern + size - suffix - kBlank.size();
  for (;;) {
    std::array<unsigned char, kBlank.size()> random{};
    if (getrandom(random.data(), random.size(), 0) < 0) return -1;
    for (std::size_t i = 0; i < random.size(); ++i)
      blank[i] = kLetters[random[i] % kLetters.size()];
    if (const int result = create(); result >= 0 || errno != EEXIST) return result;
  }
}

int create_file(char* pattern, int suffix, int flags) {
  return create_unique(pattern, suffix, [&] {
    return open(pattern, (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL, 0600);
  });
}

}  // namespace

BWPROBE_HOOK(char*, getcwd, char* into, std::size_t room) {
  return as_outside(BWPROBE_NEXT(getcwd)(into, room));
}

BWPROBE_HOOK(char*, realpath, const char* path, char* into) {
  const Located located({path});
  // dlsym may find an old version, which does not allocate.
  std::array<char, PATH_MAX> room{};
  char* found = into == nullptr ? room.data() : into;
  if (!located || as_outside(BWPROBE_NEXT(realpath)(located.path(), found)) == nullptr)
    return nullptr;
  return into == nullptr ? strdup(found) : into;
}

// clang-format off
BWPROBE_HOOK(char*, __realpath_chk, const char* path, char* into) { return hook_realpath(path, into); }
BWPROBE_HOOK(char*, canonicalize_file_name, const char* path) { return hook_realpath(path, nullptr); }

BWPROBE_HOOK(int, mkstemp, char* pattern) { return create_file(pattern, 0, 0); }
BWPROBE_HOOK(int, mkstemp64, char* pattern) { return create_file(pattern, 0, 0); }
BWPROBE_HOOK(int, mkostemp, char* pattern, int flags) { return create_file(pattern, 0, flags); }
BWPROBE_HOOK(int, mkostemp64, char* pattern, int flags) { return create_file(pattern, 0, flags); }
BWPROBE_HOOK(int, mkstemps, char* pattern, int suffix) { return create_file(pattern, suffix, 0); }
BWPROBE_HOOK(int, mkstemps64, char* pattern, int suffix) { return create_file(pattern, suffix, 0); }
BWPROBE_HOOK(int, mkostemps, char* pattern, int suffix, int flags) { return create_file(pattern, suffix, flags); }
BWPROBE_HOOK(int, mkostemps64, char* pattern, int suffix, int flags) { return create_file(pattern, suffix, flags); }
// clang-format on

BWPROBE_HOOK(char*, mkdtemp, char* pattern) {
  return create_unique(pattern, 0, [&] { return mkdir(pattern, 0700); }) == 0 ? pattern : nullptr;
}

}  // namespace bwprobe::files
