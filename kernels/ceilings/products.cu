// How fast matrices are multiplied here. No kernel of ours would reach the tensor cores' rate on
// every chip, so this asks the cuBLAS that the program itself uses.

#include <cuda_bf16.h>
#include <dlfcn.h>

#include "kernels/ceilings/measure.h"
#include "kernels/ceilings/timing.cuh"

namespace bwprobe::ceilings {
namespace {

constexpr int kSide = 4096;
constexpr size_t kElements = size_t{kSide} * kSide;

// The values of cublasComputeType_t.
enum Arithmetic { kSingle = 68, kDouble = 70, kTf32 = 77 };

using Multiply = int(void* handle, int transpose_a, int transpose_b, int m, int n, int k,
                     const void* alpha, const void* a, cudaDataType, int, const void* b,
                     cudaDataType, int, const void* beta, void* c, cudaDataType, int, Arithmetic,
                     int algorithm);

// Constant data would draw less power, and so run at a higher clock.
template <class T>
__global__ void fill_with_noise(T* values) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] = static_cast<T>(static_cast<int>(i * i * 0x9e3779b1u + i * 0x85ebca6bu) * 0x1p-31f);
}

class Cublas {
 public:
  explicit Cublas(const char* path) : library_(dlopen(path, RTLD_LAZY)) {
    if (library_ == nullptr) throw std::runtime_error(dlerror());
    if (find<int(void**)>("cublasCreate_v2")(&handle_) != 0 ||
        find<int(void*, cudaStream_t)>("cublasSetStream_v2")(handle_, cudaStreamPerThread) != 0)
      throw std::runtime_error("cuBLAS did not start");
  }

  // 0 if this GPU lacks the arithmetic.
  template <class T, class Scale>
  double rate(cudaDataType type, Arithmetic arithmetic, int repeats) {
    auto* const a = reinterpret_cast<T*>(memory_.get());
    fill_with_noise<<<2 * kElements / 256, 256, 0, cudaStreamPerThread>>>(a);
    const Scale one = 1;
    const Scale zero = 0;
    int failures = 0;
    const double time = median_ns([&] {
      for (int i = 0; i < repeats; ++i)
        failures += find<Multiply>("cublasGemmEx")(handle_, 1, 0, kSide, kSide, kSide, &one, a,
                                                   type, kSide, a + kElements, type, kSide, &zero,
                                                   a + 2 * kElements, type, kSide, arithmetic, -1);
    });
    return failures > 0 ? 0 : 2.0 * kSide * kElements * repeats / time;
  }

 private:
  template <class Function>
  Function* find(const char* name) {
    void* function = dlsym(library_, name);
    if (function == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<Function*>(function);
  }

  void* library_;
  void* handle_ = nullptr;
  Memory memory_ = device_memory(3 * kElements * sizeof(double));
};

}  // namespace

ProductRates measure_products(const Device& device, const char* path_of_cublas) {
  Cublas cublas(path_of_cublas);
  // Older chips take float16 and nothing else on their tensor cores.
  const bool is_ampere_or_later = device.compute_major >= 8;
  return {.float64 = cublas.rate<double, double>(CUDA_R_64F, kDouble, 1),
          .float32 = cublas.rate<float, float>(CUDA_R_32F, kSingle, 1),
          .tf32 = is_ampere_or_later ? cublas.rate<float, float>(CUDA_R_32F, kTf32, 4) : 0,
          .half = is_ampere_or_later ? cublas.rate<nv_bfloat16, float>(CUDA_R_16BF, kSingle, 8)
                                     : cublas.rate<half, float>(CUDA_R_16F, kSingle, 8)};
}

}  // namespace bwprobe::ceilings
