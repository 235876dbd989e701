#pragma once

#include <sys/signalfd.h>

#include <array>

#include "probe/blocked_signals.h"
#include "probe/launcher/descriptor.h"

namespace bwprobe {

inline constexpr std::array kEndingSignals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};

// While it lives, the signals that concern a run arrive on a descriptor.
class SignalQueue {
 public:
  SignalQueue() = default;
  SignalQueue(const SignalQueue&) = delete;
  SignalQueue& operator=(const SignalQueue&) = delete;
  ~SignalQueue() { take_interruption(); }

  [[nodiscard]] int descriptor() const { return queue_.get(); }
  [[nodiscard]] static sigset_t mask_for_child() {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    for (const int signal : kEndingSignals) sigdelset(&mask, signal);
    for (const int signal : {SIGTSTP, SIGCHLD}) sigdelset(&mask, signal);
    return mask;
  }

  // Empties the queue. Gives the signal that asks us to end or to pause, or 0.
  int take_interruption() {
    int interruption = 0;
    for (signalfd_siginfo info{}; read(queue_.get(), &info, sizeof info) > 0;) {
      if (info.ssi_signo != SIGCHLD && info.ssi_signo != SIGPIPE)
        interruption = static_cast<int>(info.ssi_signo);
    }
    return interruption;
  }

 private:
  static sigset_t queued_signals() {
    sigset_t signals = signal_set(kEndingSignals);
    sigaddset(&signals, SIGTSTP);
    sigaddset(&signals, SIGCHLD);
    // Under nohup. A blocked signal is queued even if it is ignored.
    if (struct sigaction hang_up{};
        sigaction(SIGHUP, nullptr, &hang_up) == 0 && hang_up.sa_handler == SIG_IGN)
      sigdelset(&signals, SIGHUP);
    return signals;
  }

  sigset_t signals_ = queued_signals();
  BlockedSignals blocked_{signals_};
  Descriptor queue_{signalfd(-1, &signals_, SFD_CLOEXEC | SFD_NONBLOCK)};
};

}  // namespace bwprobe
