#pragma once

#include <pthread.h>

#include <csignal>
#include <span>

namespace bwprobe {

inline sigset_t signal_set(std::span<const int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

inline sigset_t all_signals() {
  sigset_t set;
  sigfillset(&set);
  return set;
}

// Holds signals back from this thread for as long as it lives. Threads started meanwhile inherit
// that for good, so they never take a signal that is meant for another.
class BlockedSignals {
 public:
  explicit BlockedSignals(const sigset_t& signals) {
    pthread_sigmask(SIG_BLOCK, &signals, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace bwprobe
