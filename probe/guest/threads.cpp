// Counts the program's own threads, which the system cannot tell from those of the driver.

#include <pthread.h>

#include <atomic>
#include <string_view>

#include "probe/guest/guest.h"
#include "probe/guest/modules.h"
#include "probe/guest/session.h"

namespace bwprobe::guest {
namespace {

using Routine = void* (*)(void*);

std::atomic<int> g_threads = 1;

// Such a thread works only while the one that gave it the work waits.
bool is_pool_worker(const Module& module) {
  const std::string_view path = module.path == nullptr ? "" : module.path;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const bool is_openmp =
      name.starts_with("libgomp") || name.starts_with("libomp") || name.starts_with("libiomp");
  return name.find("openblas") != std::string_view::npos ||
         (is_openmp && symbol<int()>("omp_in_parallel") != nullptr);
}

struct Start {
  Routine routine;
  void* argument;
};

void* run_counted(void* argument) {
  struct Counted {
    ~Counted() { --g_threads; }
  };
  // Also destroyed by pthread_exit.
  thread_local const Counted counted;
  const Start start = *static_cast<Start*>(argument);
  delete static_cast<Start*>(argument);
  return start.routine(start.argument);
}

int create_thread(pthread_t* thread, const pthread_attr_t* attributes, Routine routine,
                  void* argument) {
  static auto* const real = next_definition<decltype(create_thread)>("pthread_create");
  Start* start = nullptr;
  if (plan() != nullptr && plan()->view == View::kCounters) {
    guarded([&] {
      const Module module = module_of(reinterpret_cast<std::uintptr_t>(routine));
      if (!module.is_tooling() && !is_pool_worker(module)) start = new Start{routine, argument};
    });
  }
  if (start == nullptr) return real(thread, attributes, routine, argument);
  ++g_threads;
  const int error = real(thread, attributes, run_counted, start);
  if (error != 0) {
    --g_threads;
    delete start;
  }
  return error;
}

}  // namespace

bool has_other_threads() {
  // A program may clear LD_PRELOAD for its children, and then nothing was counted.
  const auto first = reinterpret_cast<std::uintptr_t>(dlsym(RTLD_DEFAULT, "pthread_create"));
  const auto in_parallel = symbol<int()>("omp_in_parallel");
  return g_threads > 1 || !module_of(first).is_tooling() ||
         (in_parallel != nullptr && in_parallel() != 0);
}

}  // namespace bwprobe::guest

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" BWPROBE_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                             void* (*routine)(void*), void* argument) noexcept {
  return bwprobe::guest::create_thread(thread, attributes, routine, argument);
}
