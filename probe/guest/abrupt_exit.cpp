// Gives the view a last chance to write out what CUPTI holds when atexit handlers won't run, and
// keeps those of NVIDIA's libraries from changing how a process ends.

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "probe/guest/guest.h"
#include "probe/guest/session.h"

namespace bwprobe::guest {
namespace {

void (*g_finish)() = nullptr;
pid_t g_owner = 0;

void finish_if_ours() {
  if (g_finish != nullptr && getpid() == g_owner) g_finish();
}

void on_fatal_signal(int signal) {
  // A handler that was installed after ours may call it as the one before, and decides itself.
  // One that put ours back with signal() left out SA_RESETHAND.
  struct sigaction current {};
  sigaction(signal, nullptr, &current);
  if (current.sa_handler != SIG_DFL && current.sa_handler != on_fatal_signal) return;
  std::signal(signal, SIG_DFL);
  finish_if_ours();
  raise(signal);
}

[[noreturn]] void leave(int status) {
  finish_if_ours();
  for (;;) syscall(SYS_exit_group, status);
}

int g_status = 0;

// Runs first of the handlers that a forked child inherits.
void expect_crash_in_exit(int status, void* parent) {
  if (getpid() == reinterpret_cast<std::intptr_t>(parent)) return;
  g_status = status;
  signal(SIGSEGV, [](int) {
    std::fflush(nullptr);
    leave(g_status);
  });
}

}  // namespace

void let_forked_children_exit() {
  pthread_atfork(
      [] { on_exit(expect_crash_in_exit, reinterpret_cast<void*>(std::intptr_t{getpid()})); },
      nullptr, nullptr);
}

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
