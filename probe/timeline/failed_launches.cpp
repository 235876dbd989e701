#include "probe/timeline/failed_launches.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "probe/cuda/check.h"

namespace bwprobe::probe {
namespace {

// From CUDA 13, <<<...>>> goes through another call, which leaves all refusing to the driver.
constexpr std::array kRuntimeLaunches = {
    CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
    CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_ptsz_v7000,
};
constexpr std::array kErrorChecks = {CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020,
                                     CUPTI_RUNTIME_TRACE_CBID_cudaPeekAtLastError_v3020};

// Keeps a failure that the driver reported from being recorded again as the runtime returns it.
thread_local bool g_driver_refused = false;

std::uint32_t attribute(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  if (function != nullptr) cuFuncGetAttribute(&value, which, function);
  return value;
}

void record(const Launch& launch, const CUpti_CallbackData& data, int error) {
  static auto* const mutex = new std::mutex;
  static auto* const known = new std::map<std::string, std::uint32_t>;

  // The runtime's error numbers are the driver's, apart from a few of its own.
  const char* error_name = nullptr;
  cuGetErrorName(static_cast<CUresult>(error), &error_name);
  if (error == cudaErrorInvalidConfiguration) error_name = "cudaErrorInvalidConfiguration";
  CUfunction function = as_function(launch.function);
  const std::uint32_t static_shared = attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  const LaunchFailure failure{
      .name = data.symbolName == nullptr ? "" : data.symbolName,
      .error = error_name == nullptr ? "CUDA error " + std::to_string(error) : error_name,
      .grid = launch.grid,
      .block = launch.block,
      .shared_bytes = launch.shared_bytes + static_shared,
      .max_threads = attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .max_shared_bytes =
          attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) + static_shared,
      .registers = attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS)};
  std::string encoded;
  encoding::put_record(encoded, failure);
  Call call{.kind = CallKind::kFailedLaunch,
            .thread = guest::thread_id(),
            .start = guest::now(),
            .correlation = data.correlationId,
            .context = data.contextUid,
            .site = guest::call_site(0)};

  const std::lock_guard lock(*mutex);
  const auto [entry, is_new] = known->emplace(encoded, known->size());
  if (is_new) guest::append_encoded(encoded);
  call.amount = entry->second;
  guest::append(call);
}

}  // namespace

void enable_runtime_callbacks(CUpti_SubscriberHandle subscriber) {
  const auto enable = [&](CUpti_CallbackId id) {
    BWPROBE_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
  };
  std::ranges::for_each(kRuntimeLaunches, enable);
  std::ranges::for_each(kErrorChecks, enable);
}

void on_runtime_call(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  if (data.callbackSite == CUPTI_API_ENTER) {
    g_driver_refused = false;
    return;
  }
  const int error = *static_cast<const cudaError_t*>(data.functionReturnValue);
  if (error == cudaSuccess || g_driver_refused) return;
  if (std::ranges::count(kErrorChecks, id) > 0) {
    guest::append(
        Call{.kind = CallKind::kErrorCheck, .thread = guest::thread_id(), .start = guest::now()});
    return;
  }
  const auto& p = *static_cast<const cudaLaunchKernel_v7000_params*>(data.functionParams);
  record({nullptr,
          {p.gridDim.x, p.gridDim.y, p.gridDim.z},
          {p.blockDim.x, p.blockDim.y, p.blockDim.z},
          p.sharedMem,
          p.stream},
         data, error);
}

void record_failed_driver_launch(const Launch& launch, const CUpti_CallbackData& data,
                                 CUresult result) {
  g_driver_refused = true;
  record(launch, data, result);
}

}  // namespace bwprobe::probe
