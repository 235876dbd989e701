// The launcher reads a blocked thread's stack, and Python's frames, from outside. Only running
// native code has to stop for it, by a timer on the thread's own CPU time. Since 5.10, Linux raises
// such a timer's signal on the way back to user space, so that it interrupts no system call.

#include "probe/guest/sampled_thread.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "probe/guest/guest.h"
#include "probe/guest/python_stack.h"
#include "probe/guest/session.h"
#include "probe/mapped_file.h"

namespace bwprobe::guest {
namespace {

// Ignored by default, so it does no harm to a program that resets its handlers.
constexpr int kSignal = SIGURG;
// Linux looks at the timer only at its ticks, which may be further apart.
constexpr itimerspec kOnePeriod{.it_value = {0, 2'000'000}};

Registers registers_in([[maybe_unused]] const ucontext_t& context) {
#ifdef __x86_64__
  const auto at = [&](int i) { return static_cast<std::uintptr_t>(context.uc_mcontext.gregs[i]); };
  return {at(REG_RIP), at(REG_RSP), at(REG_RBP)};
#else
  return {};
#endif
}

bool signal_would_be_harmless() {
  utsname system{};
  sigset_t blocked;
  return uname(&system) == 0 && strverscmp(system.release, "5.10") >= 0 &&
         std::strcmp(system.machine, "x86_64") == 0 &&
         pthread_sigmask(SIG_BLOCK, nullptr, &blocked) == 0 && sigismember(&blocked, kSignal) == 0;
}

SampledThread* take_slot() {
  static auto* const threads =
      (new probe::MappedFile(std::string(run_directory()) + "/" + kSampledThreadsFile,
                             probe::MappedFile::Access::kWrite))
          ->as<SampledThreads>();
  if (threads == nullptr) return nullptr;
  auto* const slot = std::ranges::find_if(
      *threads, [](SampledThread& thread) { return !thread.is_taken.exchange(true); });
  return slot == threads->end() ? nullptr : slot;
}

class Offer;
// A signal handler reads it, so its storage must not be made on first use.
__attribute__((tls_model("initial-exec"))) thread_local Offer* volatile g_timed = nullptr;

class Offer {
 public:
  Offer() : slot_(take_slot()) {
    if (slot_ == nullptr) return;
    slot_->pid = pid_;
    slot_->address_of_id = reinterpret_cast<std::uintptr_t>(&slot_->id);
    slot_->python = python_thread();
    slot_->id = thread_id();
    if (!runs_python() && signal_would_be_harmless() && has_the_signal()) start_timer();
  }
  Offer(const Offer&) = delete;
  Offer& operator=(const Offer&) = delete;
  ~Offer() {
    g_timed = nullptr;
    // A forked child has a copy of this, but not the slot or the timer.
    if (slot_ == nullptr || getpid() != pid_) return;
    if (timer_ >= 0) syscall(SYS_timer_delete, timer_);
    slot_->id = 0;
    slot_->is_taken = false;
  }

 private:
  static bool has_the_signal() {
    struct sigaction action {};
    sigaction(kSignal, nullptr, &action);
    if (action.sa_handler != SIG_DFL) return action.sa_sigaction == on_signal;
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    return sigaction(kSignal, &action, nullptr) == 0;
  }

  static void on_signal(int /*signal*/, siginfo_t* /*why*/, void* context) {
    Offer* offer = g_timed;
    if (offer == nullptr) return;
    const int saved_errno = errno;
    if (is_tracing()) offer->leave_stack(registers_in(*static_cast<ucontext_t*>(context)));
    offer->wind_up();
    errno = saved_errno;
  }

  void start_timer() {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
    void* lowest = nullptr;
    pthread_attr_getstack(&attributes, &lowest, &stack_size_);
    pthread_attr_destroy(&attributes);
    stack_ = reinterpret_cast<std::uintptr_t>(lowest);
    sigevent event{.sigev_signo = kSignal, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = static_cast<pid_t>(thread_id());
    // Before glibc 2.34, its wrappers are in a library of their own.
    if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer_) != 0) return;
    g_timed = this;
    wind_up();
  }

  // For one period at a time, so that it stops if the program takes the signal for itself.
  void wind_up() const {
    static constexpr itimerspec kOutsideAWindow{.it_value = {.tv_nsec = kSecond / 20}};
    syscall(SYS_timer_settime, timer_, 0, is_tracing() ? &kOnePeriod : &kOutsideAWindow, nullptr);
  }

  void leave_stack(const Registers& registers) const {
    RunningStack& copy = slot_->running;
    ++slot_->writes;
    copy.time = now();
    copy.registers = registers;
    // A coroutine has a stack elsewhere, of unknown size.
    const std::size_t used = stack_size_ - std::min(registers.stack - stack_, stack_size_);
    copy.size = std::min(used / sizeof copy.words[0], copy.words.size());
    // Not memcpy, which AddressSanitizer would catch reading the program's red zones.
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* words = reinterpret_cast<const volatile std::uintptr_t*>(registers.stack);
    for (std::size_t i = 0; i < copy.size; ++i) copy.words[i] = words[i];
    ++slot_->writes;
  }

  SampledThread* slot_;
  pid_t pid_ = getpid();
  int timer_ = -1;
  std::uintptr_t stack_ = 0;
  std::size_t stack_size_ = 0;
};

}  // namespace

void offer_thread_for_sampling() {
  if (!records_timeline()) return;
  thread_local const Offer offer;
}

}  // namespace bwprobe::guest
