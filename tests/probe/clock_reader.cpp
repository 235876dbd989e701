// What guest_test.cpp watches. It reads every clock, opens NVTX ranges, forks, and is killed.
// With an argument, it only reads a clock in many places.

#include <nvtx3/nvToolsExt.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <utility>

namespace {

__attribute__((noinline)) long long wrapped_clock() {
  return std::chrono::steady_clock::now().time_since_epoch().count();
}

template <std::size_t... Site>
long long read_at_each(std::index_sequence<Site...> /*sites*/) {
  return ((wrapped_clock() ^ Site) | ...);
}

}  // namespace

int main(int argc, char** /*argv*/) {
  if (argc > 1) {
    for (int i = 0; i < 2000; ++i) read_at_each(std::make_index_sequence<128>());
    return 0;
  }
  long long last = 0;
  for (int i = 0; i < 100000; ++i) {
    last = wrapped_clock();   // First site.
    last += wrapped_clock();  // Second site.
  }
  timeval wall{};
  gettimeofday(&wall, nullptr);
  std::printf("%ld %lld\n", clock(), last);

  nvtxRangePushA("outer");
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t event{
      .version = NVTX_VERSION, .size = sizeof event, .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &event));
  nvtxRangePop();

  if (fork() == 0) _exit(wrapped_clock() == 0 ? 1 : 0);
  wait(nullptr);
  raise(SIGKILL);
}
