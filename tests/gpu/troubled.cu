// Reads a stride from its input, runs a strided sum, and has the trouble that its argument names.
// If it ends, it adds its result to the file in $RUNS.
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

constexpr size_t kCount = 1 << 23;

// Gives another result if it runs once too often.
__global__ void pick(const float* in, float* out, size_t stride) {
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] += in[i * stride] + 1;
}

// No load in its code shows that it waits.
__global__ void wait_by_atomics(int* flag) {
  while (atomicCAS_system(flag, 1, 0) == 0) continue;
}

__global__ void insist(const int* flag) {
  if (*flag == 0) __trap();
}

void take_all_memory_but(size_t spared) {
  void *memory = nullptr, *kept = nullptr;
  cudaMalloc(&kept, spared);
  for (size_t size = size_t{1} << 36; size >= 1 << 20; size /= 2) {
    while (cudaMalloc(&memory, size) == cudaSuccess) continue;
  }
  cudaFree(kept);
  cudaGetLastError();
}

void take_a_third_of_memory() {
  size_t free = 0, total = 0;
  void* memory = nullptr;
  cudaMemGetInfo(&free, &total);
  cudaMalloc(&memory, total / 3);
}

template <class Launch>
void run_as_graph(Launch launch) {
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < 4; ++i) launch(cudaStreamPerThread);
  cudaStreamEndCapture(cudaStreamPerThread, &graph);
  cudaGraphInstantiate(&runnable, graph);
  for (int i = 0; i < 2; ++i) cudaGraphLaunch(runnable, cudaStreamPerThread);
}

template <class Launch>
void run_in_ranges(Launch launch) {
  const nvtxRangeId_t epoch = nvtxRangeStartA("epoch");
  const nvtxDomainHandle_t domain = nvtxDomainCreateW(L"solver");
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = sizeof event;
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringW(domain, L"étape");
  nvtxDomainRangePushEx(domain, &event);
  for (int i = 0; i < 4; ++i) launch(nullptr);
  nvtxDomainRangePop(domain);
  nvtxRangeEnd(epoch);
  for (int i = 0; i < 4; ++i) launch(nullptr);
}

bool child_exits_with(int status) {
  if (fork() == 0) std::exit(status);
  int ending = 0;
  return wait(&ending) > 0 && WIFEXITED(ending) && WEXITSTATUS(ending) == status;
}

// The flag is clear again when it is saved, as it lies in too much memory to save at each launch.
void set_a_flag_for_a_while(bool is_awaited) {
  int* flag = nullptr;
  cudaMallocHost(&flag, 4096);
  *flag = is_awaited ? 0 : 1;
  if (is_awaited) wait_by_atomics<<<1, 1>>>(flag);
  if (!is_awaited) insist<<<1, 1>>>(flag);
  usleep(1000);
  // The GPU's atomics can undo a write of the host's.
  while (cudaStreamQuery(nullptr) == cudaErrorNotReady) *static_cast<volatile int*>(flag) = 1;
  *flag = 0;
}

int main(int argc, char** argv) {
  const std::string trouble = argc > 1 ? argv[1] : "";
  size_t stride = 0;
  float *in, *out;
  if (std::scanf("%zu", &stride) != 1 || cudaMalloc(&in, kCount * stride * sizeof(float)) ||
      cudaMalloc(&out, kCount * sizeof(float))) {
    return 9;
  }
  cudaMemset(in, 0, kCount * stride * sizeof(float));
  cudaMemset(out, 0, kCount * sizeof(float));
  if (trouble == "waits-unseen" || trouble == "faults-in-replay")
    set_a_flag_for_a_while(trouble == "waits-unseen");
  const auto launch = [&](cudaStream_t stream) {
    pick<<<kCount / 256, 256, 0, stream>>>(in, out, stride);
  };
  if (trouble == "no-kernel") cudaLaunchKernel(reinterpret_cast<void*>(std::puts), 1, 32, nullptr);
  if (trouble == "no-room" || trouble == "little-room") {
    launch(nullptr);
    take_all_memory_but(trouble == "no-room" ? 0 : size_t{2} << 30);
    launch(nullptr);
  } else if (trouble == "third-full") {
    take_a_third_of_memory();
    for (const int block : {128, 128, 256, 256}) pick<<<kCount / block, block>>>(in, out, stride);
  } else if (trouble == "graph") {
    run_as_graph(launch);
  } else if (trouble == "ranges") {
    run_in_ranges(launch);
  } else {
    for (int i = 0; i < 8; ++i) launch(nullptr);
  }
  std::printf("launched\n");

  if (trouble == "abort") std::abort();
  if (trouble == "crash") raise(SIGSEGV);
  if (trouble == "restored-handler") {
    signal(SIGTERM, signal(SIGTERM, SIG_IGN));
    raise(SIGTERM);
  }
  if (trouble == "_exit") _exit(0);
  if (trouble == "fail") return 1;
  if (trouble == "kill") {
    // The GPU is never idle, so the latest records are never complete.
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    while (std::chrono::steady_clock::now() < end) launch(nullptr);
    raise(SIGKILL);
  }
  if (trouble.starts_with("ctrl-c")) kill(getppid(), SIGINT);
  while (trouble == "ctrl-c-while-launching") launch(nullptr), cudaDeviceSynchronize();
  if (trouble == "hang" || trouble == "ctrl-c") sleep(1000);
  if (trouble == "gpu-fault") usleep(500'000);
  if (trouble == "gpu-fault" || trouble == "gpu-fault-at-once")
    pick<<<1, 32>>>(nullptr, nullptr, 1);
  if (trouble == "fork" && !child_exits_with(5)) return 7;

  float last = 0;
  if (cudaMemcpy(&last, out + kCount - 1, sizeof last, cudaMemcpyDeviceToHost)) return 8;
  std::ofstream(std::getenv("RUNS"), std::ios::app) << last << '\n';
}
