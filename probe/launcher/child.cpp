#include "probe/launcher/child.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "capture/error.h"
#include "probe/launcher/descendants.h"
#include "probe/launcher/process_group.h"
#include "probe/launcher/signal_queue.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;

// How long a program may take over ending before it is killed.
constexpr Time kGrace = 3 * kSecond;
constexpr int kTickMilliseconds = 20;
constexpr int kTickWhileSampling = 3;

// Passes on one piece of output; false if there was none.
bool forward(Descriptor& pipe, int stream, const ChildOptions& options) {
  static std::array<char, 1 << 16> piece;
  const ssize_t size = pipe ? read(pipe.get(), piece.data(), piece.size()) : -1;
  if (size == 0) pipe.reset();
  if (size > 0) options.on_output(stream, {piece.data(), static_cast<std::size_t>(size)});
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

Child::Child(const ChildOptions& options) {
  // Output that nobody reads must not fill a pipe while the child waits for its turn.
  const auto stream = [&](Descriptor& ours) {
    if (!options.on_output) return Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC));
    Pipe pipe(Pipe::Direction::kFromChild);
    ours = std::move(pipe.ours);
    return std::move(pipe.theirs);
  };
  const Descriptor out = stream(out_);
  const Descriptor errors = stream(errors_);
  const Descriptor input = options.input != nullptr
                               ? options.input->begin_run(feed_, options.is_early)
                               : Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC));
  group_ =
      std::make_unique<ProcessGroup>(options, std::array{input.get(), out.get(), errors.get()});
}

Child::~Child() = default;

void Child::send(int signal) const { group_->send(signal); }
pid_t Child::pid() const { return group_->leader(); }
bool Child::has_ended() const { return group_->ending().has_value(); }

ChildResult Child::finish(const ChildOptions& options) {
  SignalQueue signals;
  Descendants descendants;
  return watch(options, monotonic_now(), signals, descendants);
}

ChildResult run_child(const ChildOptions& options) {
  // Both must be ready for what the child does at once.
  SignalQueue signals;
  Descendants descendants;
  const Time start = monotonic_now();
  return Child(options).watch(options, start, signals, descendants);
}

ChildResult Child::watch(const ChildOptions& options, Time start, SignalQueue& signals,
                         Descendants& descendants) {
  const std::unique_ptr<ProcessGroup> owned = std::move(group_);
  const ProcessGroup& group = *owned;
  ChildResult result{.start = start};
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
        {options.input != nullptr ? options.input->interest(feed_) : pollfd{-1, 0, 0},
         {out_.get(), POLLIN, 0},
         {errors_.get(), POLLIN, 0},
         {signals.descriptor(), POLLIN, 0}}};
    poll(waits.data(), waits.size(), options.is_done ? kTickWhileSampling : kTickMilliseconds);
    if (waits[0].revents != 0) options.input->pump(feed_);
    if (waits[1].revents != 0) forward(out_, STDOUT_FILENO, options);
    if (waits[2].revents != 0) forward(errors_, STDERR_FILENO, options);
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
    Descendants::reap_ended();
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
    while (forward(out_, STDOUT_FILENO, options) || forward(errors_, STDERR_FILENO, options)) {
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
