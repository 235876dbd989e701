// Gives the timeline a last chance to write out what it holds when atexit handlers won't run.

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "probe/guest/guest.h"

namespace bwprobe::guest {
namespace {

constexpr std::array kFaults = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
constexpr std::array kRequestsToEnd = {SIGTERM, SIGINT, SIGHUP};
constexpr Time kLongestDelay = kSecond / 2;

void (*g_finish)() = nullptr;
pid_t g_owner = 0;
// A signal handler reads it, so its storage must not be made on first use.
__attribute__((tls_model("initial-exec"))) thread_local volatile bool g_is_inside_driver = false;
std::atomic<int> g_delayed_signal = 0;
std::atomic<Time> g_delayed_at = 0;

void finish_if_ours() {
  if (g_finish != nullptr && getpid() == g_owner) g_finish();
}

int real_raise(int signal) {
  return static_cast<int>(syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), signal));
}

void (*handler_of(int signal))(int) {
  struct sigaction current {};
  sigaction(signal, nullptr, &current);
  return current.sa_handler;
}

bool asks_to_end(int signal) { return std::ranges::count(kRequestsToEnd, signal) > 0; }

void on_fatal_signal(int signal) {
  // A handler that was installed after ours may call it as the one before, and decides itself.
  if (const auto handler = handler_of(signal); handler != SIG_DFL && handler != on_fatal_signal)
    return;
  if (g_is_inside_driver && asks_to_end(signal) && g_delayed_signal == 0) {
    g_delayed_at = now();
    g_delayed_signal = signal;
    return;
  }
  // A second request must wait for the first, but a second fault may be our own.
  if (!asks_to_end(signal)) std::signal(signal, SIG_DFL);
  finish_if_ours();
  std::signal(signal, SIG_DFL);
  real_raise(signal);
}

// As Python does after a KeyboardInterrupt.
void finish_before_suicide(int signal) {
  if (asks_to_end(signal) && handler_of(signal) == SIG_DFL) finish_if_ours();
}

[[noreturn]] void leave(int status) {
  finish_if_ours();
  for (;;) syscall(SYS_exit_group, status);
}

}  // namespace

void on_abrupt_exit(void (*finish)()) {
  g_finish = finish;
  g_owner = getpid();
  const auto install = [](int signal) {
    struct sigaction action {};
    action.sa_handler = on_fatal_signal;
    action.sa_flags = SA_RESTART;
    if (handler_of(signal) == SIG_DFL) sigaction(signal, &action, nullptr);
  };
  std::ranges::for_each(kFaults, install);
  std::ranges::for_each(kRequestsToEnd, install);
}

void set_inside_driver(bool is_inside) {
  g_is_inside_driver = is_inside;
  if (!is_inside && g_delayed_signal != 0) real_raise(g_delayed_signal);
}

void raise_overdue_signal() {
  if (g_delayed_signal != 0 && now() > g_delayed_at + kLongestDelay)
    syscall(SYS_kill, getpid(), g_delayed_signal.load());
}

}  // namespace bwprobe::guest

using namespace bwprobe::guest;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-*)
extern "C" {
BWPROBE_EXPORT void _exit(int status) { leave(status); }
BWPROBE_EXPORT void _Exit(int status) noexcept { leave(status); }

BWPROBE_EXPORT int kill(pid_t pid, int signal) noexcept {
  if (pid == g_owner) finish_before_suicide(signal);
  return static_cast<int>(syscall(SYS_kill, pid, signal));
}

BWPROBE_EXPORT int raise(int signal) noexcept {
  finish_before_suicide(signal);
  return real_raise(signal);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-*)
