#include "probe/launcher/spawn.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "capture/error.h"
#include "probe/launcher/signal_queue.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;

std::vector<char*> as_c_array(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const Environment& changes) {
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains(std::string(*entry, std::strcspn(*entry, "=")))) all.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) {
    if (!value.empty()) all.push_back(fmt::format("{}={}", name, value));
  }
  return all;
}

}  // namespace

std::string in_front_of(const char* variable, const std::string& value) {
  const char* old = std::getenv(variable);
  return old == nullptr || *old == 0 ? value : fmt::format("{}:{}", value, old);
}

std::string find_program(const std::string& name) {
  std::error_code ignored;
  const auto is_runnable = [&](const fs::path& path) {
    return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) {
    if (is_runnable(name)) return name;
    throw InputError(fmt::format("cannot run {}: {}", name,
                                 !fs::exists(name, ignored)        ? "no such file"
                                 : fs::is_directory(name, ignored) ? "it is a directory"
                                                                   : "it is not executable"));
  }
  const char* search_path = std::getenv("PATH");
  std::istringstream directories(search_path == nullptr ? "/usr/bin:/bin" : search_path);
  for (std::string directory; std::getline(directories, directory, ':');) {
    if (const fs::path path = fs::path(directory) / name; is_runnable(path)) return path;
  }
  throw InputError(fmt::format("cannot run {}: not found on PATH{}", name,
                               is_runnable(name) ? fmt::format("; did you mean ./{}?", name) : ""));
}

pid_t spawn(const Spawn& options) {
  const std::string program = find_program(options.command.front());
  std::vector<std::string> arguments = options.command;
  std::vector<std::string> environment = environment_with(options.environment);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (int i = 0; i < 3; ++i) {
    if (options.streams[i] < 0) posix_spawn_file_actions_addopen(&files, i, "/dev/null", O_RDWR, 0);
    if (options.streams[i] >= 0 && options.streams[i] != i)
      posix_spawn_file_actions_adddup2(&files, options.streams[i], i);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, options.has_own_group
                                            ? POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK
                                            : POSIX_SPAWN_SETSIGMASK);
  const sigset_t mask =
      options.takes_signals ? SignalQueue::mask_for_child() : signal_set(kWatchedSignals);
  posix_spawnattr_setsigmask(&attributes, &mask);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, program.c_str(), &files, &attributes,
                                as_c_array(arguments).data(), as_c_array(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    throw InputError(fmt::format(
        "cannot run {}: {}", options.command.front(),
        error == ENOEXEC  ? "it is not a program, and has no #! line"
        : error == ENOENT ? "the interpreter that it names is missing (a #! line may end in CR LF)"
                          : std::strerror(error)));
  }
  return pid;
}

std::optional<siginfo_t> ending_of(pid_t child) {
  siginfo_t info{};
  const int result = waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT);
  return result == 0 && info.si_pid == 0 ? std::nullopt : std::optional(info);
}

Helper::~Helper() {
  send(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Helper::send(int signal) const { kill(getpgid(pid_) == pid_ ? -pid_ : pid_, signal); }

void become(std::vector<std::string> command) {
  execv(command.front().c_str(), as_c_array(command).data());
  throw RecordingError(fmt::format("cannot run {}: {}", command.front(), std::strerror(errno)));
}

}  // namespace bwprobe
