#include "probe/launcher/child.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "capture/error.h"
#include "probe/launcher/descendants.h"
#include "probe/launcher/signal_queue.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;

// How long a program may take over ending before it is killed.
constexpr Time kGrace = 3 * kSecond;
constexpr int kTickMilliseconds = 20;

std::vector<char*> as_c_array(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string in_front_of(const char* variable, const std::string& value) {
  const char* old = std::getenv(variable);
  return old == nullptr || *old == 0 ? value : fmt::format("{}:{}", value, old);
}

std::vector<std::string> environment_for(const ChildOptions& options) {
  std::map<std::string, std::string> changes = options.environment;
  if (!options.preloads.empty()) {
    changes["LD_PRELOAD"] =
        in_front_of("LD_PRELOAD", fmt::to_string(fmt::join(options.preloads, ":")));
    // AddressSanitizer refuses to start behind a preloaded library unless told otherwise.
    changes["ASAN_OPTIONS"] = in_front_of("ASAN_OPTIONS", "verify_asan_link_order=0");
  }
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains(std::string(*entry, std::strcspn(*entry, "=")))) all.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) all.push_back(fmt::format("{}={}", name, value));
  return all;
}

// Such as the shell's 3>results.csv.
void mute_inherited_outputs(posix_spawn_file_actions_t& files) {
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd")) {
    const int number = std::stoi(entry.path().filename());
    if (number > STDERR_FILENO && fcntl(number, F_GETFD) == 0 &&
        (fcntl(number, F_GETFL) & O_ACCMODE) == O_WRONLY) {
      posix_spawn_file_actions_addopen(&files, number, "/dev/null", O_WRONLY, 0);
    }
  }
}

class ProcessGroup {
 public:
  ProcessGroup(const ChildOptions& options, const std::array<int, 3>& streams,
               const sigset_t& mask) {
    const std::string program = find_program(options.command.front());
    std::vector<std::string> arguments = options.command;
    std::vector<std::string> environment = environment_for(options);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int i = 0; i < 3; ++i) posix_spawn_file_actions_adddup2(&files, streams[i], i);
    if (options.is_repeat) mute_inherited_outputs(files);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &mask);
    const int error = posix_spawn(&leader_, program.c_str(), &files, &attributes,
                                  as_c_array(arguments).data(), as_c_array(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) {
      throw InputError(
          fmt::format("cannot run {}: {}", options.command.front(),
                      error == ENOEXEC ? "it is not a program, and has no #! line"
                      : error == ENOENT
                          ? "the interpreter that it names is missing (a #! line may end in CR LF)"
                          : std::strerror(error)));
    }
  }
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ~ProcessGroup() {
    send(SIGKILL);
    waitpid(leader_, nullptr, 0);
  }

  void send(int signal) const { kill(-leader_, signal); }
  [[nodiscard]] pid_t leader() const { return leader_; }

  // Leaves the leader a zombie, so that the group's id cannot be reused before we kill it.
  [[nodiscard]] std::optional<siginfo_t> ending() const {
    siginfo_t info{};
    const int result = waitid(P_PID, leader_, &info, WEXITED | WNOHANG | WNOWAIT);
    return result == 0 && info.si_pid == 0 ? std::nullopt : std::optional(info);
  }

  // Only the foreground may use the terminal, and that is us.
  [[nodiscard]] bool waits_for_terminal() const {
    siginfo_t info{};
    waitid(P_PID, leader_, &info, WSTOPPED | WNOHANG);
    return info.si_pid != 0 && (info.si_status == SIGTTIN || info.si_status == SIGTTOU);
  }

 private:
  pid_t leader_ = 0;
};

// Passes on one piece of output; false if there was none.
bool forward(Descriptor& pipe, int stream, const ChildOptions& options) {
  static std::array<char, 1 << 16> piece;
  const ssize_t size = pipe ? read(pipe.get(), piece.data(), piece.size()) : -1;
  if (size == 0) pipe.reset();
  if (size > 0 && options.on_output)
    options.on_output(stream, {piece.data(), static_cast<std::size_t>(size)});
  return size > 0;
}

}  // namespace

Time monotonic_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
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

ChildResult run_child(const ChildOptions& options) {
  SignalQueue signals;
  Descendants descendants;
  Pipe out(Pipe::Direction::kFromChild);
  Pipe errors(Pipe::Direction::kFromChild);
  Descriptor input = options.input != nullptr ? options.input->begin_run()
                                              : Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC));
  ChildResult result{.start = monotonic_now()};
  const ProcessGroup group(options, {input.get(), out.theirs.get(), errors.theirs.get()},
                           signals.mask_for_child());
  input.reset();
  out.theirs.reset();
  errors.theirs.reset();

  Time paused = 0;
  std::optional<Time> kill_at;
  std::optional<siginfo_t> ending;
  const auto stop = [&](Ending why, int signal) {
    group.send(kill_at ? SIGKILL : signal);
    kill_at = monotonic_now() + kGrace;
    result.ending = why;
  };
  while (!(ending = group.ending())) {
    std::array<pollfd, 4> waits = {
        {options.input != nullptr ? options.input->interest() : pollfd{-1, 0, 0},
         {out.ours.get(), POLLIN, 0},
         {errors.ours.get(), POLLIN, 0},
         {signals.descriptor(), POLLIN, 0}}};
    poll(waits.data(), waits.size(), kTickMilliseconds);
    if (waits[0].revents != 0) options.input->pump();
    if (waits[1].revents != 0) forward(out.ours, STDOUT_FILENO, options);
    if (waits[2].revents != 0) forward(errors.ours, STDERR_FILENO, options);
    if (const int signal = waits[3].revents != 0 ? signals.take_interruption() : 0;
        signal == SIGTSTP) {
      group.send(SIGSTOP);
      const Time pause_start = monotonic_now();
      raise(SIGSTOP);
      paused += monotonic_now() - pause_start;
      group.send(SIGCONT);
    } else if (signal != 0) {
      stop(Ending::kInterrupted, signal);
    }
    Descendants::reap_ended(group.leader());
    if (group.waits_for_terminal()) {
      throw RecordingError(
          "the program uses the terminal directly, as for a password, which it cannot do while "
          "recorded");
    }

    const Time now = monotonic_now();
    if (kill_at && now > *kill_at) group.send(SIGKILL);
    if (!kill_at && options.timeout && now - result.start - paused > *options.timeout)
      stop(Ending::kTimedOut, SIGTERM);
    if (!kill_at && options.is_done && options.is_done())
      stop(Ending::kExited, options.signal_when_done);
    if (options.on_tick) options.on_tick(now - result.start);
  }
  result.duration = monotonic_now() - result.start;
  const auto drain = [&] {
    while (forward(out.ours, STDOUT_FILENO, options) ||
           forward(errors.ours, STDERR_FILENO, options)) {
    }
  };
  if (!kill_at && ending->si_code == CLD_EXITED && !options.is_repeat)
    descendants.let_finish(group.leader(), result.start + result.duration + kGrace, drain);
  group.send(SIGKILL);
  drain();
  if (!kill_at && ending->si_code != CLD_EXITED) result.ending = Ending::kSignalled;
  result.status = kill_at && result.ending == Ending::kExited ? 0 : ending->si_status;
  return result;
}

void become(std::vector<std::string> command) {
  execv(command.front().c_str(), as_c_array(command).data());
  throw RecordingError(fmt::format("cannot run {}: {}", command.front(), std::strerror(errno)));
}

ChildResult run_tool(const std::vector<std::string>& command, std::string& output,
                     std::string& errors) {
  const ChildResult result =
      run_child({.command = command, .on_output = [&](int stream, std::string_view text) {
                   (stream == STDOUT_FILENO ? output : errors) += text;
                 }});
  if (result.ending == Ending::kInterrupted) throw Interrupted();
  return result;
}

}  // namespace bwprobe
