// What guest_test.cpp watches. It reads every clock, opens NVTX ranges, forks, and is killed.

#include <nvtx3/nvToolsExt.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <ctime>

namespace {

__attribute__((noinline)) long long wrapped_clock() {
  return std::chrono::steady_clock::now().time_since_epoch().count();
}

}  // namespace

int main() {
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
