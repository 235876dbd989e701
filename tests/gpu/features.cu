// Uses the feature of CUDA that its argument names, correctly, and times it. If it ends, it
// adds a line to the file in $RUNS.
#include <cuda.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <thread>

constexpr size_t kCount = 1 << 24;
constexpr size_t kBytes = kCount * sizeof(float4);
constexpr int kRepeats = 8;

float4* g_in;
float4* g_out;

void check(int error) {
  if (error == 0) return;
  std::printf("CUDA error %d\n", error);
  std::exit(9);
}

__global__ void copy(const float4* in, float4* out, size_t count) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    out[i] = in[i];
}

void launch(cudaStream_t stream = nullptr, size_t count = kCount, int blocks = 8192) {
  copy<<<blocks, 256, 0, stream>>>(g_in, g_out, count);
}

template <class Step, class Wait>
void time_steps(Step step, Wait wait, double bytes = 0) {
  step();
  wait();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kRepeats; ++i) step();
  wait();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::printf("%.5f ms", 1e3 * took.count() / kRepeats);
  std::printf(bytes > 0 ? ", %.1f GB/s\n" : "\n", bytes * kRepeats / took.count() / 1e9);
}

void wait_for_device() { check(cudaDeviceSynchronize()); }

// Whether all of the thread's writes were kept.
template <class Write, class Read>
bool beside_a_thread(Write write, Read read) {
  std::atomic<bool> is_done = false;
  bool is_kept = true;
  std::thread other([&] {
    for (long made = 1; !is_done; ++made) {
      write(made);
      usleep(50);
      is_kept = is_kept && read() == made;
    }
  });
  time_steps([] { launch(); }, wait_for_device);
  is_done = true;
  other.join();
  return is_kept;
}

bool thread_writes_pinned() {
  long* pinned = nullptr;
  check(cudaMallocHost(&pinned, 1 << 20));
  volatile long* word = pinned;
  return beside_a_thread([&](long value) { *word = value; }, [&] { return *word; });
}

bool thread_copies() {
  long* word = nullptr;
  cudaStream_t stream;
  check(cudaMalloc(&word, sizeof *word));
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const auto move = [&](long* to, const long* from) {
    check(cudaMemcpyAsync(to, from, sizeof *to, cudaMemcpyDefault, stream));
    check(cudaStreamSynchronize(stream));
  };
  return beside_a_thread([&](long value) { move(word, &value); },
                         [&] {
                           long value = 0;
                           move(&value, word);
                           return value;
                         });
}

bool short_kernels() {
  time_steps(
      [] {
        for (int i = 0; i < 50; ++i) launch(nullptr, 1 << 19, 2048);
      },
      wait_for_device);
  return true;
}

bool small_copies() {
  char* pinned = nullptr;
  check(cudaMallocHost(&pinned, 1 << 12));
  time_steps(
      [&] {
        for (int i = 0; i < 200; ++i)
          check(cudaMemcpyAsync(g_in, pinned, 1 << 12, cudaMemcpyHostToDevice));
      },
      wait_for_device);
  return true;
}

__global__ void dependent(long long cycles) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

bool dependent_launch() {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, 32, 0, cudaStreamPerThread, &early, 1};
  launch(cudaStreamPerThread, kCount, kCount / 256);
  time_steps([&] { check(cudaLaunchKernelEx(&config, dependent, 500'000LL)); }, wait_for_device);
  return true;
}

bool green_context() {
  CUdevResource all{}, part{};
  CUdevResourceDesc description;
  CUgreenCtx green;
  CUstream stream;
  CUevent done;
  unsigned parts = 1;
  check(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
  check(cuDevSmResourceSplitByCount(&part, &parts, &all, nullptr, 0, 16));
  check(cuDevResourceGenerateDesc(&description, &part, 1));
  check(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  check(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  check(cuEventCreate(&done, CU_EVENT_DISABLE_TIMING));
  time_steps([&] { copy<<<2 * part.sm.smCount, 1024, 0, stream>>>(g_in, g_out, kCount); },
             [&] {
               check(cuGreenCtxRecordEvent(green, done));
               check(cuEventSynchronize(done));
             });
  return true;
}

bool other_copies() {
  CUarray array;
  const CUDA_ARRAY_DESCRIPTOR shape{4096, 0, CU_AD_FORMAT_FLOAT, 1};
  const auto device = reinterpret_cast<CUdeviceptr>(g_in);
  check(cuArrayCreate(&array, &shape));
  check(cuMemcpyDtoA(array, 0, device, 4096));
  check(cuMemcpyAtoD(device, array, 0, 4096));
#if CUDA_VERSION >= 13000
  CUDA_MEMCPY3D_BATCH_OP batch{};
  batch.extent = {kBytes, 1, 1};
  batch.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
  batch.src.type = batch.dst.type = CU_MEMCPY_OPERAND_TYPE_POINTER;
  batch.src.op.ptr.ptr = device;
  batch.dst.op.ptr.ptr = reinterpret_cast<CUdeviceptr>(g_out);
  time_steps([&] { check(cuMemcpy3DBatchAsync(1, &batch, 0, CU_STREAM_PER_THREAD)); },
             wait_for_device);
  CUdeviceptr managed = 0;
  size_t size = 1 << 20, first = 0;
  CUmemLocation gpu{CU_MEM_LOCATION_TYPE_DEVICE, 0};
  check(cuMemAllocManaged(&managed, size, CU_MEM_ATTACH_GLOBAL));
  check(cuMemPrefetchBatchAsync(&managed, &size, 1, &gpu, &first, 1, 0, CU_STREAM_PER_THREAD));
#endif
  return true;
}

// The pool gives its memory back at each wait, so every step maps it anew.
bool pool_memory() {
  time_steps(
      [] {
        float4* scratch = nullptr;
        check(cudaMallocAsync(&scratch, kBytes, nullptr));
        copy<<<8192, 256>>>(g_in, scratch, kCount);
        check(cudaFreeAsync(scratch, nullptr));
        wait_for_device();
      },
      wait_for_device);
  return true;
}

__global__ void count_down(cudaGraphConditionalHandle loop, int* left) {
  cudaGraphSetConditional(loop, --*left % 4 != 0);
}

void time_graph(cudaGraph_t graph) {
  cudaGraphExec_t runnable;
  check(cudaGraphInstantiate(&runnable, graph));
  time_steps([&] { check(cudaGraphLaunch(runnable, cudaStreamPerThread)); }, wait_for_device);
}

bool conditional_node() {
  CUgraph graph;
  CUgraphNode node;
  CUgraphNodeParams loop{};
  loop.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  check(cuGraphCreate(&graph, 0));
  check(cuCtxGetCurrent(&loop.conditional.ctx));
  check(cuGraphConditionalHandleCreate(&loop.conditional.handle, graph, loop.conditional.ctx, 1,
                                       CU_GRAPH_COND_ASSIGN_DEFAULT));
  loop.conditional.type = CU_GRAPH_COND_TYPE_WHILE;
  loop.conditional.size = 1;
  check(cuGraphAddNode_v2(&node, graph, nullptr, nullptr, 0, &loop));
  int* left = nullptr;
  check(cudaMalloc(&left, sizeof *left));
  check(cudaMemset(left, 0, sizeof *left));
  check(cudaStreamBeginCaptureToGraph(cudaStreamPerThread, loop.conditional.phGraph_out[0], nullptr,
                                      nullptr, 0, cudaStreamCaptureModeRelaxed));
  launch(cudaStreamPerThread);
  count_down<<<1, 1, 0, cudaStreamPerThread>>>(loop.conditional.handle, left);
  check(cudaStreamEndCapture(cudaStreamPerThread, nullptr));
  time_graph(graph);
  return true;
}

bool events_in_graph() {
  cudaEvent_t start, stop;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed));
  check(cudaEventRecordWithFlags(start, cudaStreamPerThread, cudaEventRecordExternal));
  launch(cudaStreamPerThread);
  check(cudaEventRecordWithFlags(stop, cudaStreamPerThread, cudaEventRecordExternal));
  check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  check(cudaGraphInstantiate(&runnable, graph));
  time_steps([&] { check(cudaGraphLaunch(runnable, cudaStreamPerThread)); },
             [&] { check(cudaEventSynchronize(stop)); });
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  std::printf("in the graph: %.5f ms\n", milliseconds);
  return true;
}

template <int kWords>
__global__ void on_stack(int* out, int one) {
  volatile int own[kWords];
  for (int i = 0; i < kWords; ++i) own[i] = i;
  out[blockIdx.x * blockDim.x + threadIdx.x] = own[0] + own[one * (kWords - 1)] - kWords + 2;
}

// The driver's stack is 1024 bytes at first, and grows to fit a kernel.
bool deep_stacks() {
  constexpr int kThreads = 1 << 20;
  int* out = reinterpret_cast<int*>(g_out);
  bool is_right = true;
  for (int step = 0; step < 4; ++step) {
    for (const auto kernel : {on_stack<200>, on_stack<254>, on_stack<256>, on_stack<600>}) {
      kernel<<<kThreads / 256, 256>>>(out, 1);
      int last = 0;
      check(cudaMemcpy(&last, out + kThreads - 1, sizeof last, cudaMemcpyDeviceToHost));
      is_right = is_right && last == 1;
    }
  }
  return is_right;
}

int main(int argc, char** argv) {
  const std::map<std::string, bool (*)()> features = {
      {"thread-writes-pinned", thread_writes_pinned},
      {"thread-copies", thread_copies},

      {"short-kernels", short_kernels},
      {"small-copies", small_copies},
      {"dependent-launch", dependent_launch},
      {"green-context", green_context},
      {"other-copies", other_copies},
      {"deep-stacks", deep_stacks},
      {"pool-memory", pool_memory},
      {"conditional-node", conditional_node},
      {"events-in-graph", events_in_graph}};
  check(cudaMalloc(&g_in, kBytes));
  check(cudaMalloc(&g_out, kBytes));
  const bool is_right = features.at(argc > 1 ? argv[1] : "")();
  wait_for_device();
  std::ofstream(std::getenv("RUNS"), std::ios::app) << (is_right ? "right\n" : "wrong\n");
}
