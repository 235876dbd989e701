// Gives the view a last chance to write out what CUPTI holds when atexit handlers won't run.

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "probe/guest/guest.h"

namespace bwprobe::guest {
namespace {

void (*g_finish)() = nullptr;
pid_t g_owner = 0;

void finish_if_ours() {
  if (g_finish != nullptr && getpid() == g_owner) g_finish();
}

void on_fatal_signal(int signal) {
  // A handler that was installed after ours may call it as the one before, and decides itself.
  if (struct sigaction current{};
      sigaction(signal, nullptr, &current) != 0 || current.sa_handler != SIG_DFL)
    return;
  finish_if_ours();
  // The default action is back in place, so the process dies as it would have.
  raise(signal);
}

[[noreturn]] void leave(int status) {
  finish_if_ours();
  for (;;) syscall(SYS_exit_group, status);
}

}  // namespace

void on_abrupt_exit(void (*finish)()) {
  g_finish = finish;
  g_owner = getpid();
  for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTERM, SIGINT}) {
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = on_fatal_signal;
    action.sa_flags = SA_RESETHAND;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace bwprobe::guest

// NOLINTBEGIN(bugprone-reserved-identifier,readability-*)
extern "C" BWPROBE_EXPORT void _exit(int status) { bwprobe::guest::leave(status); }
extern "C" BWPROBE_EXPORT void _Exit(int status) noexcept { bwprobe::guest::leave(status); }
// NOLINTEND(bugprone-reserved-identifier,readability-*)
