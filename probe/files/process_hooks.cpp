// The calls that start code. It may lie in the store, and a new program must get these hooks too.

#include <alloca.h>
#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include "probe/files/hook.h"
#include "probe/files/locate.h"

namespace bwprobe::files {
namespace {

using Strings = char* const*;

constexpr std::string_view kPreload = "LD_PRELOAD=";

bool has_slash(const char* name) { return name != nullptr && std::strchr(name, '/') != nullptr; }

// Calls `start` with the program's path and environment. -1 and errno if there is no such path.
template <class Start>
int start_held_back(const char* program, bool searches, Strings environment, Start start) {
  const Store* store = Store::get();
  if (store == nullptr || !store->diverts()) return start(program, environment);
  const Located located({searches && !has_slash(program) ? nullptr : program});
  if (!located) return -1;
  if (located.is_rewritten()) program = located.path();

  std::size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  // On the stack, since this may be a child of vfork.
  auto** changed = static_cast<const char**>(alloca((count + 3) * sizeof(char*)));
  Path preload(kPreload, store->library());
  std::size_t kept = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view entry = environment[i];
    if (!entry.starts_with(kPreload)) {
      changed[kept++] = environment[i];
    } else if (entry.find(store->library()) != std::string_view::npos) {
      return start(program, environment);
    } else {
      preload.add(":").add(environment[i] + kPreload.size());
    }
  }
  changed[kept++] = preload.c_str();
  // Counts only if the program has set none.
  changed[kept++] = "ASAN_OPTIONS=verify_asan_link_order=0";
  changed[kept] = nullptr;
  return start(program, const_cast<Strings>(changed));
}

int execute(Next& next, const char* program, bool searches, Strings arguments,
            Strings environment) {
  return start_held_back(program, searches, environment, [&](const char* path, Strings variables) {
    return next.as<int(const char*, Strings, Strings)>()(path, arguments, variables);
  });
}

// For the forms that take their arguments as a list, which the environment may follow.
int execute_list(Next& next, const char* program, bool searches, bool has_environment,
                 const char* first, va_list rest) {
  va_list counted;
  va_copy(counted, rest);
  std::size_t count = 1;
  for (const char* one = first; one != nullptr; one = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto** arguments = static_cast<const char**>(alloca(count * sizeof(char*)));
  for (std::size_t i = 0; i < count; ++i) arguments[i] = i == 0 ? first : va_arg(rest, const char*);
  return execute(next, program, searches, const_cast<Strings>(arguments),
                 has_environment ? va_arg(rest, Strings) : environ);
}

int spawn(Next& next, pid_t* child, const char* program, bool searches, const void* actions,
          const void* attributes, Strings arguments, Strings environment) {
  using Spawn = int(pid_t*, const char*, const void*, const void*, Strings, Strings);
  const int result =
      start_held_back(program, searches, environment, [&](const char* path, Strings variables) {
        return next.as<Spawn>()(child, path, actions, attributes, arguments, variables);
      });
  return result < 0 ? errno : result;
}

// Only a library in the store gets another path, as libc finds others by the caller's RPATH.
__attribute__((noinline)) const char* library_path(const char* name) {
  thread_local std::array<char, PATH_MAX> room;
  const Located located({has_slash(name) ? name : nullptr});
  if (!located.is_rewritten() || !is_under(located.path(), Store::get()->tree())) return name;
  return static_cast<char*>(
      std::memcpy(room.data(), located.path(), std::strlen(located.path()) + 1));
}

}  // namespace

BWPROBE_HOOK(int, execve, const char* program, Strings arguments, Strings environment) {
  return execute(next_execve, program, false, arguments, environment);
}
BWPROBE_HOOK(int, execvpe, const char* program, Strings arguments, Strings environment) {
  return execute(next_execvpe, program, true, arguments, environment);
}
BWPROBE_HOOK(int, execv, const char* program, Strings arguments) {
  return execute(next_execve, program, false, arguments, environ);
}
BWPROBE_HOOK(int, execvp, const char* program, Strings arguments) {
  return execute(next_execvpe, program, true, arguments, environ);
}

#define HOOK_LIST(name, next, searches, has_environment)                                    \
  BWPROBE_HOOK(int, name, const char* program, const char* first, ...) {                    \
    va_list rest;                                                                           \
    va_start(rest, first);                                                                  \
    const int result = execute_list(next, program, searches, has_environment, first, rest); \
    va_end(rest);                                                                           \
    return result;                                                                          \
  }
HOOK_LIST(execl, next_execve, false, false)
HOOK_LIST(execle, next_execve, false, true)
HOOK_LIST(execlp, next_execvpe, true, false)

BWPROBE_HOOK(int, posix_spawn, pid_t* child, const char* program, const void* actions,
             const void* attributes, Strings arguments, Strings environment) {
  return spawn(next_posix_spawn, child, program, false, actions, attributes, arguments,
               environment);
}
BWPROBE_HOOK(int, posix_spawnp, pid_t* child, const char* program, const void* actions,
             const void* attributes, Strings arguments, Strings environment) {
  return spawn(next_posix_spawnp, child, program, true, actions, attributes, arguments,
               environment);
}

// This must be a tail call, which a test checks: libc tells the caller by the return address.
BWPROBE_HOOK(void*, dlopen, const char* name, int flags) {
  return BWPROBE_NEXT(dlopen)(library_path(name), flags);
}

// Our hooks keep several paths on the stack, which a thread with a small one has no room for.
BWPROBE_HOOK(int, pthread_attr_setstacksize, void* attributes, std::size_t size) {
  constexpr std::size_t kForHooks = 64 << 10;
  const bool is_small = size >= (16 << 10) && size < 4 * kForHooks;
  return BWPROBE_NEXT(pthread_attr_setstacksize)(attributes, is_small ? size + kForHooks : size);
}

}  // namespace bwprobe::files
