// A local socket has a path. What goes to another machine cannot be held back, only noted.

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>

#include "probe/files/hook.h"
#include "probe/files/kernel.h"
#include "probe/files/locate.h"
#include "probe/files/sharing.h"

namespace bwprobe::files {
namespace {

using SocketCall = int(int, const sockaddr*, socklen_t);

int with_located_path(SocketCall* call, int socket, const sockaddr* address, socklen_t size,
                      Use use) {
  constexpr std::size_t kHeader = offsetof(sockaddr_un, sun_path);
  if (address == nullptr || size <= kHeader || size > sizeof(sockaddr_un) ||
      address->sa_family != AF_UNIX) {
    return call(socket, address, size);
  }
  std::array<char, sizeof(sockaddr_un)> given{};
  std::memcpy(given.data(), reinterpret_cast<const sockaddr_un*>(address)->sun_path,
              size - kHeader);
  const Located located({given.data(), use});
  if (!located) return -1;
  if (!located.is_rewritten()) return call(socket, address, size);
  // An address holds 107 bytes, which a path in the store may exceed. Its folder's number will not.
  Path folder(located.path());
  folder.drop_name();
  const kernel::File opened(folder.size() == 0 ? "/" : folder.c_str(), O_PATH);
  if (!opened) return -1;
  sockaddr_un moved{.sun_family = AF_UNIX};
  const std::string_view name = last_name(located.path());
  if (std::snprintf(moved.sun_path, sizeof moved.sun_path, "%s", located.path()) >=
      std::ssize(moved.sun_path)) {
    std::snprintf(moved.sun_path, sizeof moved.sun_path, "/proc/self/fd/%d/%.*s", opened.get(),
                  static_cast<int>(name.size()), name.data());
  }
  return call(socket, reinterpret_cast<const sockaddr*>(&moved), sizeof moved);
}

using Host = std::array<char, INET6_ADDRSTRLEN>;

// Empty unless it is an Internet address.
Host host_of(const sockaddr* address) {
  Host host{};
  if (address->sa_family == AF_INET) {
    inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(address)->sin_addr, host.data(),
              host.size());
  } else if (address->sa_family == AF_INET6) {
    inet_ntop(AF_INET6, &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr, host.data(),
              host.size());
  }
  return host;
}

// A port, or a name outside the file system. The CUDA driver's names differ between processes.
bool is_shared_name(const sockaddr* address, socklen_t size) {
  if (address == nullptr || size < 8) return false;
  if (address->sa_family == AF_UNIX) {
    const char* name = reinterpret_cast<const sockaddr_un*>(address)->sun_path;
    return name[0] == 0 && std::memcmp(name + 1, "cuda-", 5) != 0;
  }
  return host_of(address)[0] != 0 && reinterpret_cast<const sockaddr_in*>(address)->sin_port != 0;
}

// One with a path, other than the driver's own daemons.
bool is_programs_server(const sockaddr* address, socklen_t size) {
  constexpr std::size_t kHeader = offsetof(sockaddr_un, sun_path);
  if (address == nullptr || size <= kHeader || address->sa_family != AF_UNIX) return false;
  const char* name = reinterpret_cast<const sockaddr_un*>(address)->sun_path;
  const std::string_view path(name, strnlen(name, size - kHeader));
  return !path.empty() && path.find("/nvidia") == std::string_view::npos;
}

void note_if_remote(const Store& store, int socket, const sockaddr* address) {
  int type = 0;
  socklen_t size = sizeof type;
  if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM) return;
  sockaddr_storage own{};
  size = sizeof own;
  getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size);
  const Host ours = host_of(reinterpret_cast<const sockaddr*>(&own));
  const Host theirs = host_of(address);
  const std::string_view from = ours.data();
  if (theirs != ours && from != "::1" && !from.ends_with("127.0.0.1"))
    store.note(Note::kConnected, theirs.data());
}

}  // namespace

BWPROBE_HOOK(int, bind, int socket, const sockaddr* address, socklen_t size) {
  if (is_shared_name(address, size)) await_turn();
  return with_located_path(BWPROBE_NEXT(bind), socket, address, size, Use::kCreate);
}

BWPROBE_HOOK(int, connect, int socket, const sockaddr* address, socklen_t size) {
  if (is_shared_name(address, size) || is_programs_server(address, size)) await_turn();
  const int result = with_located_path(BWPROBE_NEXT(connect), socket, address, size, Use::kRead);
  const int error = errno;
  if (const Store* store = Store::get();
      store != nullptr && store->diverts() && (result == 0 || error == EINPROGRESS)) {
    note_if_remote(*store, socket, address);
  }
  errno = error;
  return result;
}

}  // namespace bwprobe::files
