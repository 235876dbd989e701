#include "probe/timeline/flusher.h"

#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "probe/blocked_signals.h"
#include "probe/cuda/check.h"
#include "probe/guest/guest.h"
#include "probe/timeline/activity.h"
#include "probe/timeline/buffer_pool.h"

namespace bwprobe::probe {
namespace {

// A program may end with work still queued, above all one whose timer never waited for it.
constexpr Time kWaitAtExit = 20 * kSecond;
constexpr Time kWaitAtAbruptExit = kSecond;

// Semaphores, because a signal handler may post to one.
sem_t g_finish_asked;
sem_t g_finished;
std::atomic<bool> g_finishing = false;
std::atomic<bool> g_has_given_up = false;
pid_t g_owner = 0;
Chores g_chores;

std::mutex g_contexts_mutex;
std::set<CUcontext>& contexts() {
  static auto* const all = new std::set<CUcontext>;
  return *all;
}

bool wait_for(sem_t& semaphore, Time longest) {
  // Waiting by the monotonic clock would need glibc 2.30.
  timespec now{};
  syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
  const Time end = now.tv_sec * kSecond + now.tv_nsec + longest;
  const timespec deadline{end / kSecond, end % kSecond};
  int result = 0;
  while ((result = sem_timedwait(&semaphore, &deadline)) != 0 && errno == EINTR) {
  }
  return result == 0;
}

void flush_until_finished() {
  while (!wait_for(g_finish_asked, kFlushPeriod)) {
    if (guest::is_tracing() && !has_fragile_cupti()) cuptiActivityFlushAll(0);
    if (guest::is_tracing()) follow_cuptis_clock();
    guest::raise_overdue_signal();
    guest::contained(g_chores.often);
  }
  // What is complete goes first, in case the GPU never finishes.
  cuptiActivityFlushAll(0);
  guest::contained(g_chores.at_the_end);
  if (guest::is_tracing()) wait_for_contexts();
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  guest::contained(g_chores.once_idle);
  sem_post(&g_finished);
}

void finish(Time longest) {
  if (getpid() != g_owner) return;
  if (!g_finishing.exchange(true)) sem_post(&g_finish_asked);
  // A second signal must not end the process while the first has it save.
  for (std::uint64_t progress = g_chores.progress(); !g_has_given_up;) {
    if (wait_for(g_finished, longest)) return void(sem_post(&g_finished));
    g_has_given_up = std::exchange(progress, g_chores.progress()) == g_chores.progress();
  }
}

}  // namespace

void start_flusher(const Chores& chores) {
  g_chores = chores;
  g_owner = getpid();
  sem_init(&g_finish_asked, 0, 0);
  sem_init(&g_finished, 0, 0);
  guest::on_abrupt_exit([] { finish(kWaitAtAbruptExit); });
  const BlockedSignals blocked(all_signals());
  std::thread([] { guest::guarded(flush_until_finished); }).detach();
}

void wait_for_contexts() {
  std::unique_lock lock(g_contexts_mutex);
  const std::set<CUcontext> alive = contexts();
  lock.unlock();
  for (CUcontext context : alive) {
    if (cuCtxSetCurrent(context) != CUDA_SUCCESS) continue;
    const char* error = nullptr;
    if (const CUresult result = cuCtxSynchronize();
        result != CUDA_SUCCESS && result != CUDA_ERROR_DEINITIALIZED &&
        cuGetErrorName(result, &error) == CUDA_SUCCESS) {
      guest::report_loss(
          std::string("a kernel faulted on the GPU (") + error + "), and nothing ran after it",
          "run the program under compute-sanitizer to find the line");
    }
  }
}

void note_context_created(CUcontext context) {
  // Registered this late so that it runs before the runtime's handler tears the context down.
  [[maybe_unused]] static const int registered = std::atexit([] { finish(kWaitAtExit); });
  const std::lock_guard lock(g_contexts_mutex);
  contexts().insert(context);
}

void note_context_destroyed(CUcontext context) {
  const std::lock_guard lock(g_contexts_mutex);
  contexts().erase(context);
}

}  // namespace bwprobe::probe
