#pragma once

#include <sys/signalfd.h>

#include <algorithm>
#include <array>
#include <set>

#include "probe/blocked_signals.h"
#include "probe/launcher/descriptor.h"

namespace bwprobe {

// Those that would end us, and that we have a use for.
inline constexpr std::array kWatchedSignals = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                               SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE};

// The others are messages for the program, such as to save a checkpoint.
constexpr bool asks_to_end(int signal) {
  return signal != 0 && signal != SIGUSR1 && signal != SIGUSR2 && signal != SIGALRM;
}

// While it lives, those signals and the end of a child arrive on a descriptor.
class SignalQueue {
 public:
  SignalQueue() = default;
  SignalQueue(const SignalQueue&) = delete;
  SignalQueue& operator=(const SignalQueue&) = delete;
  ~SignalQueue() { take(); }

  [[nodiscard]] int descriptor() const { return queue_.get(); }

  [[nodiscard]] static sigset_t mask_for_child() {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    for (const int signal : kWatchedSignals) sigdelset(&mask, signal);
    sigdelset(&mask, SIGCHLD);
    return mask;
  }

  // Empties the queue. Gives each signal that somebody sent us, once.
  std::set<int> take() {
    std::set<int> signals;
    for (signalfd_siginfo info{}; read(queue_.get(), &info, sizeof info) > 0;) {
      if (info.ssi_signo != SIGCHLD && info.ssi_signo != SIGPIPE)
        signals.insert(static_cast<int>(info.ssi_signo));
    }
    return signals;
  }

  bool take_interruption() { return std::ranges::any_of(take(), asks_to_end); }

 private:
  static sigset_t queued_signals() {
    sigset_t signals = signal_set(kWatchedSignals);
    sigaddset(&signals, SIGCHLD);
    // As under nohup. A blocked signal is queued even if it is ignored.
    for (const int signal : kWatchedSignals) {
      if (struct sigaction now{};
          sigaction(signal, nullptr, &now) == 0 && now.sa_handler == SIG_IGN)
        sigdelset(&signals, signal);
    }
    return signals;
  }

  sigset_t signals_ = queued_signals();
  BlockedSignals blocked_{signals_};
  Descriptor queue_{signalfd(-1, &signals_, SFD_CLOEXEC | SFD_NONBLOCK)};
};

}  // namespace bwprobe
