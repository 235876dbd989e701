#include "probe/launcher/program.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <fstream>
#include <thread>

#include "probe/launcher/signal_queue.h"

namespace bwprobe {
namespace {

// For a process that still uses the GPU when the program has ended by itself.
constexpr Time kGrace = 3 * kSecond;
constexpr Time kGraceIfPerhapsNotAsked = 60 * kSecond;
// A longer tick is a pause, as by Ctrl-Z, and does not count towards a limit.
constexpr Time kLongestTick = kSecond;
constexpr Time kSilenceBeforeHint = kSecond;

// Nothing in a signal tells whether the program has had it too, as from the terminal, `timeout` or
// a scheduler. A second one could cut its saving short. So another process sits in the group with
// its signals blocked, and what is pending there was sent to all.
class Witness {
 public:
  [[nodiscard]] bool has_had(int signal) const {
    std::ifstream status(fmt::format("/proc/{}/status", process_.pid()));
    for (std::string word; status >> word && word != "ShdPnd:";) {
    }
    std::uint64_t pending = 0;
    status >> std::hex >> pending;
    return (pending >> (signal - 1) & 1) != 0;
  }

 private:
  Pipe lifeline_{Pipe::Direction::kToChild};
  Helper process_{{.command = {"/bin/cat"},
                   .streams = {lifeline_.theirs.get(), -1, -1},
                   .has_own_group = false,
                   .takes_signals = false}};
};

// False if its reader has gone.
bool show(int stream, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(stream, text.data(), text.size());
    if (written < 0 && errno != EAGAIN && errno != EINTR) return errno != EPIPE;
    if (pollfd room{stream, POLLOUT, 0}; written < 0) poll(&room, 1, kTickMilliseconds);
    text.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

// Those below this process that are in our group, as a daemon is not.
void add_descendants(pid_t parent, std::set<pid_t>& all) {
  std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", parent));
  for (pid_t child = 0; children >> child;) {
    if (getpgid(child) == getpgrp() && all.insert(child).second) add_descendants(child, all);
  }
}

class RunningProgram {
 public:
  explicit RunningProgram(const ProgramOptions& options)
      : options_(options),
        pipes_([this](int stream, std::string_view text) {
          options_.on_output(stream, text);
          // The program then learns of it as it would have.
          if (!show(options_.outputs[stream - STDOUT_FILENO], text)) pipes_.take(stream);
        }),
        result_{.start = monotonic_now()},
        pid_(spawn(pipes_.around({.command = options.command,
                                  .environment = options.environment,
                                  .has_own_group = false},
                                 options.input))) {
    pipes_.close_their_ends();
  }

  ChildResult finish() {
    while (!(ending_ = ending_of(pid_))) tick();
    result_.duration = monotonic_now() - result_.start;
    // A wrapper that dies of the signal has not passed it on. One that exits may have.
    const bool has_exited = ending_->si_code == CLD_EXITED;
    if (unshared_signal_ != 0 && !has_exited) send(unshared_signal_);
    for (const Time end = elapsed_; waits_after(end) && !options_.gpu_processes().empty();) tick();
    waitpid(pid_, nullptr, 0);
    pipes_.drain();
    keep_output_flowing();

    result_.status = ending_->si_status;
    if (result_.ending == Ending::kExited && !has_exited) result_.ending = Ending::kSignalled;
    if (result_.ending == Ending::kInterrupted && has_exited && result_.status == 0)
      result_.ending = Ending::kExited;
    return result_;
  }

 private:
  // For the processes on the GPU, once the first has ended.
  [[nodiscard]] bool waits_after(Time end) const {
    if (is_killed_) return false;
    if (!asked_at_) return elapsed_ < end + kGrace;
    return unshared_signal_ == 0 || ending_->si_code != CLD_EXITED || *asked_at_ > end ||
           elapsed_ < end + kGraceIfPerhapsNotAsked;
  }

  void tick() {
    const Time before = monotonic_now();
    pipes_.wait(signals_.descriptor());
    elapsed_ += std::min(monotonic_now() - before, kLongestTick);
    if (std::set<int> signals = signals_.take(); !signals.empty()) pass_on(std::move(signals));
    if (!asked_at_ && !ending_ && options_.timeout && elapsed_ > *options_.timeout) {
      note_asked_to_end(Ending::kTimedOut);
      send(unshared_signal_ = SIGTERM);
      send(SIGCONT);
    }
    if (asked_at_ && options_.kill_after && elapsed_ > *asked_at_ + *options_.kill_after)
      kill_all();
    if (asked_at_ && elapsed_ > *asked_at_ + kSilenceBeforeHint &&
        !std::exchange(has_hinted_, true))
      options_.say(fmt::format("waiting for the program to end; {} kills it",
                               interrupts_ > 0 ? "another Ctrl-C" : "Ctrl-C twice"));
    options_.on_tick(elapsed_);
  }

  void pass_on(std::set<int> signals) {
    // Whoever signals a whole job may reach its processes one by one, and us twice.
    std::this_thread::sleep_for(std::chrono::milliseconds(2 * kTickMilliseconds));
    signals.merge(signals_.take());
    for (const int signal : signals) {
      const bool has_had_it = witness_->has_had(signal) && getpgid(pid_) == getpgrp();
      if (asks_to_end(signal) && !asked_at_) note_asked_to_end(Ending::kInterrupted);
      if (asks_to_end(signal) && !has_had_it) unshared_signal_ = signal;
      if (signal == SIGINT && ++interrupts_ > 1) {
        kill_all();
      } else if (!has_had_it) {
        send(signal);
      }
    }
    witness_.emplace();
  }

  void note_asked_to_end(Ending why) {
    asked_at_ = elapsed_;
    if (!ending_) result_.ending = why;
  }

  void send(int signal) {
    if (!ending_) add_descendants(pid_, descendants_);
    for (const pid_t pid : ending_ ? others() : std::set{pid_}) kill(pid, signal);
  }

  // Also those that a wrapper had started, and that have not reached the GPU yet.
  [[nodiscard]] std::set<pid_t> others() const {
    std::set<pid_t> all = descendants_;
    std::erase_if(all, [](pid_t pid) { return getpgid(pid) != getpgrp(); });
    for (const pid_t pid : options_.gpu_processes()) all.insert(pid);
    return all;
  }

  void kill_all() {
    is_killed_ = true;
    send(SIGKILL);
    for (const pid_t pid : others()) kill(pid, SIGKILL);
  }

  // Or a job in the background would die of SIGPIPE when we end.
  void keep_output_flowing() {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      const Descriptor pipe = pipes_.take(stream);
      if (!pipe) continue;
      fcntl(pipe.get(), F_SETFL, 0);
      spawn({.command = {"/bin/cat"},
             .streams = {pipe.get(), options_.outputs[stream - STDOUT_FILENO], -1},
             .has_own_group = false,
             .takes_signals = false});
    }
  }

  const ProgramOptions& options_;
  SignalQueue signals_;
  std::optional<Witness> witness_{std::in_place};
  OutputPipes pipes_;
  ChildResult result_;
  pid_t pid_;
  std::optional<siginfo_t> ending_;
  std::set<pid_t> descendants_;
  Time elapsed_ = 0;
  std::optional<Time> asked_at_;
  int unshared_signal_ = 0;  // That asks it to end, and that only its first process has had.
  int interrupts_ = 0;
  bool is_killed_ = false;
  bool has_hinted_ = false;
};

}  // namespace

ChildResult run_program(const ProgramOptions& options) { return RunningProgram(options).finish(); }

}  // namespace bwprobe
