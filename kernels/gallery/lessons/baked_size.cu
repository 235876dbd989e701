#include <cuda.h>
#include <dlfcn.h>

#include <map>
#include <stdexcept>
#include <string>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kRequests = 12;
constexpr std::size_t kFloats = 128 * kMebibyte / sizeof(float);

// Doubles n float4s.
std::string source_with(const std::string& setting_n) {
  return R"(
.version 7.0
.target sm_75
.address_size 64
.entry scale_request(.param .u64 from, .param .u64 to, .param .u32 count) {
  .reg .pred past; .reg .u32 i, n, block, size, thread; .reg .u64 in, out; .reg .f32 v<4>;
  )" + setting_n +
         R"(
  mov.u32 block, %ctaid.x; mov.u32 size, %ntid.x; mov.u32 thread, %tid.x;
  mad.lo.u32 i, block, size, thread;
  setp.ge.u32 past, i, n;
  @past ret;
  ld.param.u64 in, [from]; mad.wide.u32 in, i, 16, in;
  ld.param.u64 out, [to]; mad.wide.u32 out, i, 16, out;
  ld.global.v4.f32 {v0, v1, v2, v3}, [in];
  add.f32 v0, v0, v0; add.f32 v1, v1, v1; add.f32 v2, v2, v2; add.f32 v3, v3, v3;
  st.global.v4.f32 [out], {v0, v1, v2, v3};
  ret;
})";
}

// By name, so that the gallery starts and lists its variants without a driver.
template <typename Function, typename... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto function = reinterpret_cast<Function*>(dlsym(driver, name));
  if (function == nullptr || function(arguments...) != CUDA_SUCCESS)
    throw std::runtime_error(std::string(name) + " failed");
}

CUfunction compile(const std::string& source) {
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  call_driver<decltype(cuModuleLoadData)>("cuModuleLoadData", &module, source.c_str());
  call_driver<decltype(cuModuleGetFunction)>("cuModuleGetFunction", &kernel, module,
                                             "scale_request");
  return kernel;
}

// A cache of compiled kernels never hits if a value that keeps changing is part of the code.
template <bool kIsBakedIn>
void serve(const Run& run) {
  const Arrays arrays(kFloats);
  std::map<std::string, CUfunction> compiled;
  const auto scale_request = [&](int index) {
    auto count = static_cast<unsigned>(arrays.vectors() - index);
    const std::string source = source_with(kIsBakedIn ? "mov.u32 n, " + std::to_string(count) + ';'
                                                      : "ld.param.u32 n, [count];");
    if (!compiled.contains(source)) compiled[source] = compile(source);
    float* in = arrays.in.data();
    float* out = arrays.out.data();
    void* arguments[] = {&in, &out, &count};
    call_driver<decltype(cuLaunchKernel)>("cuLaunchKernel", compiled[source], blocks_for(count), 1,
                                          1, kBlockThreads, 1, 1, 0, nullptr, arguments, nullptr);
  };
  const double ms = time_on_host(scale_request, kRequests);
  expect_scaled(arrays.out, kFactor);
  run.report_time(ms);
}

}  // namespace

Family baked_size_family() {
  return {"baked-size",
          {Size::kLarge},
          {
              {"broken", serve<true>, finding("recompile-in-loop"),
               "Compiles a kernel for the size of each request"},
              {"fixed", serve<false>, kFinalFix, "Passes the size as an argument"},
          }};
}

}  // namespace bwprobe::gallery
