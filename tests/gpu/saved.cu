// Gathers with a stride of 16, which reaches the kernel in the way that the argument names. A
// replay that lacks a part of that way does not show the stride. Exits with 1 if a result is wrong.

#include <cuda.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

constexpr int kStride = 16, kCount = 1 << 23, kThreads = 256, kBlocks = kCount / kThreads;
constexpr size_t kIndexBytes = kCount * sizeof(int);

float* g_in;
float* g_out;

void check(int error) {
  if (error == 0) return;
  std::printf("CUDA error %d\n", error);
  std::exit(9);
}

__device__ size_t thread_index() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class Stride>
__global__ void gather(const float* in, float* out, Stride stride) {
  out[thread_index()] = in[thread_index() * stride()];
}

template <class Stride>
void launch(Stride stride, int times = 4, cudaStream_t stream = nullptr) {
  for (int i = 0; i < times; ++i) gather<<<kBlocks, kThreads, 0, stream>>>(g_in, g_out, stride);
}

struct Given {
  int stride;
  __device__ int operator()() const { return stride; }
};
struct At {
  const int* stride;
  __device__ int operator()() const { return *stride; }
};

template <class T>
T* on_gpu(const std::vector<T>& values) {
  T* data = nullptr;
  check(cudaMalloc(&data, values.size() * sizeof(T)));
  check(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return data;
}

double milliseconds() {
  return std::chrono::duration<double, std::milli>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

__constant__ int g_constant;
__device__ int g_global;
__managed__ int g_managed;
struct InVariables {
  const int* global;
  __device__ int operator()() const { return g_constant * *global * g_managed; }
};

void variables() {
  const int two = 2;
  int* global = nullptr;
  check(cudaMemcpyToSymbol(g_constant, &two, sizeof two));
  check(cudaMemcpyToSymbol(g_global, &two, sizeof two));
  check(cudaGetSymbolAddress(reinterpret_cast<void**>(&global), g_global));
  g_managed = kStride / 4;
  launch(InVariables{global});
}

__device__ int stride_of_function() { return kStride; }
__device__ int (*g_function)() = stride_of_function;
struct Called {
  int (*function)();
  __device__ int operator()() const { return function(); }
};

void function_pointer() {
  Called called{};
  check(cudaMemcpyFromSymbol(&called.function, g_function, sizeof called.function));
  launch(called);
}

struct InTextures {
  cudaTextureObject_t image;
  cudaTextureObject_t line;
  __device__ int operator()() const { return tex2D<int>(image, 3, 2) * tex1Dfetch<int>(line, 0); }
};

cudaTextureObject_t texture_of(const cudaResourceDesc& resource) {
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  check(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  return texture;
}

cudaResourceDesc line_of_fours() {
  cudaResourceDesc line{cudaResourceTypeLinear};
  line.res.linear = {on_gpu(std::vector(64, 4)), cudaCreateChannelDesc<int>(), 256};
  return line;
}

cudaResourceDesc image_of_fours() {
  const std::vector<int> fours(64 * 64, 4);
  cudaResourceDesc image{cudaResourceTypeArray};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  check(cudaMallocArray(&image.res.array.array, &format, 64, 64));
  check(cudaMemcpy2DToArray(image.res.array.array, 0, 0, fours.data(), 256, 256, 64,
                            cudaMemcpyHostToDevice));
  return image;
}

void textures() { launch(InTextures{texture_of(image_of_fours()), texture_of(line_of_fours())}); }

// The last texture gets the handle of the first, which is gone before any launch.
void reused_texture() {
  const cudaTextureObject_t unused = texture_of(line_of_fours());
  const cudaTextureObject_t image = texture_of(image_of_fours());
  check(cudaDestroyTextureObject(unused));
  launch(InTextures{image, texture_of(line_of_fours())});
}

__global__ void copy_one(const int* from, int* to) { *to = *from; }

void pinned() {
  int* stride = nullptr;
  int* copy = on_gpu(std::vector{0});
  check(cudaMallocHost(&stride, sizeof *stride));
  *stride = kStride;
  copy_one<<<1, 1>>>(stride, copy);
  launch(At{copy});
  check(cudaFreeHost(stride));
}

__global__ void add_to(volatile int* counter, int amount) { *counter = *counter + amount; }

// The host resets a counter that kernels add to, and leaves another value there in the end.
void host_counter() {
  int* counter = nullptr;
  int* copy = on_gpu(std::vector{0});
  check(cudaMallocHost(&counter, sizeof *counter));
  for (const int amount : {1, kStride / 2}) {
    *counter = amount;
    add_to<<<1, 1>>>(counter, amount);
    check(cudaDeviceSynchronize());
  }
  copy_one<<<1, 1>>>(counter, copy);
  launch(At{copy});
  check(cudaDeviceSynchronize());
  *counter = 0;
}

// It is gone by the time that it would be saved.
void unmapped() {
  std::vector<int> values(kCount, kStride);
  int* copy = on_gpu(std::vector{0});
  check(cudaHostRegister(values.data(), kIndexBytes, cudaHostRegisterDefault));
  copy_one<<<1, 1>>>(values.data(), copy);
  launch(Given{kStride});
  check(cudaDeviceSynchronize());
}

void managed() {
  int* stride = nullptr;
  check(cudaMallocManaged(&stride, sizeof *stride));
  *stride = kStride;
  launch(At{stride});
}

struct Behind {
  int* const* table;
  __device__ int operator()() const { return *table[1000]; }
};

void stored_pointer() {
  launch(Behind{on_gpu(std::vector(1 << 18, on_gpu(std::vector(1 << 20, kStride))))});
}

__global__ void allocate_stride(int** table) { *(table[1000] = new int[4 << 20]) = kStride; }

void device_heap() {
  check(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 256 << 20));
  int** table = on_gpu(std::vector<int*>(1024));
  allocate_stride<<<1, 1>>>(table);
  launch(Behind{table});
}

void pool() {
  for (int round = 0; round < 3; ++round) {
    int* stride = nullptr;
    check(cudaMallocAsync(&stride, sizeof *stride, nullptr));
    const int value = kStride;
    check(cudaMemcpyAsync(stride, &value, sizeof *stride, cudaMemcpyHostToDevice));
    launch(At{stride}, 1);
    check(cudaFreeAsync(stride, nullptr));
  }
}

// The stride is in the second of two mappings.
void mapped() {
  constexpr size_t kPart = 2 << 20;
  CUdeviceptr start = 0;
  const CUmemAllocationProp kind{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE}};
  const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  check(cuMemAddressReserve(&start, 2 * kPart, 0, 0, 0));
  for (const size_t offset : {size_t{0}, kPart}) {
    CUmemGenericAllocationHandle part = 0;
    check(cuMemCreate(&part, kPart, &kind, 0));
    check(cuMemMap(start + offset, kPart, 0, part, 0));
  }
  check(cuMemSetAccess(start, 2 * kPart, &access, 1));
  check(cuMemsetD32(start, kStride, 2 * kPart / sizeof(int)));
  launch(At{reinterpret_cast<int*>(start + kPart)});
}

void pitched() {
  std::vector<int> rows(1024 * 1024);
  rows[1024 * 700 + 5] = kStride;
  char* image = nullptr;
  size_t pitch = 0;
  check(cudaMallocPitch(&image, &pitch, 4000, 1024));
  milliseconds();
  check(cudaMemcpy2D(image, pitch, rows.data(), 4096, 4000, 1024, cudaMemcpyHostToDevice));
  launch(At{reinterpret_cast<int*>(image + 700 * pitch) + 5});
}

template <class Work>
cudaGraph_t captured(Work work) {
  cudaGraph_t graph;
  check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  work(cudaStreamPerThread);
  check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  return graph;
}

template <class Change>
void run_graph(cudaGraph_t graph, Change change) {
  cudaGraphExec_t runnable;
  check(cudaGraphInstantiate(&runnable, graph));
  change(runnable);
  for (int i = 0; i < 6; ++i) check(cudaGraphLaunch(runnable, cudaStreamPerThread));
}

cudaGraph_t graph_with(int stride) {
  return captured([&](cudaStream_t stream) { launch(Given{stride}, 1, stream); });
}

void updated_graph() {
  run_graph(graph_with(1), [](cudaGraphExec_t runnable) {
    cudaGraphExecUpdateResultInfo result;
    check(cudaGraphExecUpdate(runnable, graph_with(kStride), &result));
  });
}

void changed_node() {
  const cudaGraph_t graph = graph_with(1);
  run_graph(graph, [&](cudaGraphExec_t runnable) {
    cudaGraphNode_t node;
    size_t count = 1;
    cudaKernelNodeParams kernel;
    check(cudaGraphGetNodes(graph, &node, &count));
    check(cudaGraphKernelNodeGetParams(node, &kernel));
    Given stride{kStride};
    void* arguments[] = {&g_in, &g_out, &stride};
    kernel.kernelParams = arguments;
    check(cudaGraphExecKernelNodeSetParams(runnable, node, &kernel));
  });
}

// It allocates, and uploads from pinned memory.
void graph_memory() {
  int* source = nullptr;
  check(cudaMallocHost(&source, sizeof *source));
  *source = kStride;
  const auto work = [&](cudaStream_t stream) {
    int* stride = nullptr;
    check(cudaMallocAsync(&stride, sizeof *stride, stream));
    check(cudaMemcpyAsync(stride, source, sizeof *stride, cudaMemcpyHostToDevice, stream));
    launch(At{stride}, 1, stream);
    check(cudaFreeAsync(stride, stream));
  };
  run_graph(captured(work), [](cudaGraphExec_t) {});
}

__global__ void twice(const float4* in, float4* out) {
  const float4 four = in[thread_index()];
  out[thread_index()] = {2 * four.x, 2 * four.y, 2 * four.z, 2 * four.w};
}

// Each branch doubles its values in two passes, which could be one.
void branches() {
  constexpr size_t kVectors = kCount;
  cudaStream_t side;
  cudaEvent_t event;
  float4* buffers = nullptr;
  check(cudaMalloc(&buffers, 6 * kVectors * sizeof *buffers));
  check(cudaStreamCreate(&side));
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  const auto after = [&](cudaStream_t first, cudaStream_t second) {
    check(cudaEventRecord(event, first));
    check(cudaStreamWaitEvent(second, event));
  };
  const auto work = [&](cudaStream_t stream) {
    after(stream, side);
    for (int pass = 0; pass < 2; ++pass) {
      twice<<<kBlocks, kThreads, 0, stream>>>(buffers + pass * kVectors,
                                              buffers + (pass + 1) * kVectors);
      twice<<<2 * kBlocks, kThreads / 2, 0, side>>>(buffers + (pass + 3) * kVectors,
                                                    buffers + (pass + 4) * kVectors);
    }
    after(side, stream);
  };
  run_graph(captured(work), [](cudaGraphExec_t) {});
  launch(Given{kStride}, 1);
}

void once() { launch(Given{kStride}, 1); }

// It leaves its strides cleared, so one more launch would do other work.
struct Consumed {
  int* strides;
  __device__ int operator()() const {
    const int stride = strides[thread_index()];
    strides[thread_index()] = 0;
    return stride;
  }
};

void destroys_input() {
  int* strides = on_gpu(std::vector(kCount, kStride));
  milliseconds();
  launch(Consumed{strides}, 1);
  check(cudaFree(strides));
}

struct Each {
  const int* strides;
  __device__ int operator()() const { return strides[thread_index()]; }
};

// Nothing may be saved until the timer has stopped.
int* upload_and_launch_in_timer() {
  const std::vector<int> values(kCount, kStride);
  cudaFuncAttributes loaded;
  check(cudaFuncGetAttributes(&loaded, gather<Each>));
  const double start = milliseconds();
  int* strides = on_gpu(values);
  launch(Each{strides});
  check(cudaDeviceSynchronize());
  std::printf("%.4f ms\n", milliseconds() - start);
  return strides;
}

void timed_upload() { upload_and_launch_in_timer(); }

// Its data is then held on the GPU, where it must make way.
void fills_the_gpu_later() {
  check(cudaFree(upload_and_launch_in_timer()));
  size_t free = 0, total = 0;
  void* rest = nullptr;
  check(cudaMemGetInfo(&free, &total));
  check(cudaMalloc(&rest, free - (16 << 20)));
}

void reset() {
  upload_and_launch_in_timer();
  check(cudaDeviceReset());
  std::exit(0);
}

void free_in_timer() {
  const std::vector<int> values(kCount, kStride);
  launch(Each{on_gpu(values)}, 1);
  check(cudaDeviceSynchronize());
  const double start = milliseconds();
  int* strides = on_gpu(values);
  launch(Each{strides});
  check(cudaFree(strides));
  std::printf("%.4f ms\n", milliseconds() - start);
}

__global__ void nothing() {}

// The journal has stopped admitting the first phase long before the second.
void late_phase() {
  for (int i = 0; i < 100'000; ++i) nothing<<<1, 1>>>();
  launch(At{on_gpu(std::vector{kStride})}, 2000);
}

// The second phase has the first one's addresses.
void phases() {
  for (const int stride : {1, kStride}) {
    int* strides = on_gpu(std::vector(kCount, stride));
    stride == 1 ? launch(At{strides}) : launch(Each{strides});
    check(cudaFree(strides));
  }
}

__global__ void count_slowly(int* count) {
  for (const long long start = clock64(); clock64() - start < 1'000'000;) {
  }
  ++*count;
}
struct Counted {
  const int* count;
  __device__ int operator()() const { return *count / 64; }
};

// A replay that leaves out the middle of the loop gets a smaller stride.
void long_loop() {
  int* count = on_gpu(std::vector{0});
  for (int i = 0; i < 64 * kStride; ++i) count_slowly<<<1, 1>>>(count);
  launch(Counted{count}, 2000);
}

__global__ void hold_stream(const volatile int* flag) {
  while (*flag == 0) {
  }
}

// As nvbench does, so that the launch is queued before its timer starts.
void blocked_stream() {
  static int flag;
  int* on_device = nullptr;
  check(cudaHostRegister(&flag, sizeof flag, cudaHostRegisterDefault));
  check(cudaHostGetDevicePointer(&on_device, &flag, 0));
  launch(Given{kStride}, 1);
  for (int i = 0; i < 4; ++i) {
    volatile int& word = flag;
    word = 0;
    hold_stream<<<1, 1>>>(on_device);
    launch(Given{kStride}, 1);
    usleep(200);
    word = 1;
    check(cudaDeviceSynchronize());
    word = 0;
  }
}

// Three quarters of the GPU are one pool, in which the kernel works.
void large_pool() {
  size_t free = 0, total = 0;
  char* pool = nullptr;
  check(cudaMemGetInfo(&free, &total));
  check(cudaMalloc(&pool, total / 4 * 3));
  const std::vector<int> values(kCount, kStride);
  check(cudaMemcpy(pool + (1 << 30), values.data(), kIndexBytes, cudaMemcpyHostToDevice));
  launch(Each{reinterpret_cast<int*>(pool + (1 << 30))});
}

// As with a framework, the replayer makes the counters' passes itself. Each must find the strides.
void many_modules() {
  for (int i = 0; i < 10; ++i) {
    const std::string code = ".version 7.0\n.target sm_75\n.address_size 64\n.entry idle" +
                             std::to_string(i) + "() { ret; }";
    CUmodule module = nullptr;
    CUfunction idle = nullptr;
    check(cuModuleLoadData(&module, code.c_str()));
    check(cuModuleGetFunction(&idle, module, ("idle" + std::to_string(i)).c_str()));
    check(cuLaunchKernel(idle, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  }
  destroys_input();
}

__global__ void number(float* values) { values[thread_index()] = thread_index() % 1000; }

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> ways = {{"variables", variables},
                                                  {"function-pointer", function_pointer},
                                                  {"textures", textures},
                                                  {"reused-texture", reused_texture},
                                                  {"pinned", pinned},
                                                  {"host-counter", host_counter},
                                                  {"unmapped", unmapped},
                                                  {"managed", managed},
                                                  {"stored-pointer", stored_pointer},
                                                  {"device-heap", device_heap},
                                                  {"pool", pool},
                                                  {"mapped", mapped},
                                                  {"pitched", pitched},
                                                  {"updated-graph", updated_graph},
                                                  {"changed-node", changed_node},
                                                  {"graph-memory", graph_memory},
                                                  {"branches", branches},
                                                  {"once", once},
                                                  {"destroys-input", destroys_input},
                                                  {"timed-upload", timed_upload},
                                                  {"fills-the-gpu-later", fills_the_gpu_later},
                                                  {"reset", reset},
                                                  {"free-in-timer", free_in_timer},
                                                  {"late-phase", late_phase},
                                                  {"phases", phases},
                                                  {"long-loop", long_loop},
                                                  {"blocked-stream", blocked_stream},
                                                  {"large-pool", large_pool},
                                                  {"many-modules", many_modules}};
  check(cudaMalloc(&g_in, size_t{kCount} * kStride * sizeof(float)));
  check(cudaMalloc(&g_out, kCount * sizeof(float)));
  number<<<64, kThreads>>>(g_in);
  check(cudaDeviceSynchronize());
  ways.at(argc > 1 ? argv[1] : "")();
  float value = 0;
  check(cudaDeviceSynchronize());
  check(cudaMemcpy(&value, g_out + 3, sizeof value, cudaMemcpyDeviceToHost));
  return value != 3 * kStride;
}
