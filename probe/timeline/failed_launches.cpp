#include "probe/timeline/failed_launches.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "probe/cuda/check.h"
#include "probe/guest/guest.h"
#include "probe/timeline/callbacks.h"
#include "probe/timeline/refusal_watch.h"

namespace bwprobe::probe {
namespace {

// <<<...>>> is reported as one of these.
constexpr std::array kPlainLaunches = {CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
                                       CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_ptsz_v7000};
// Always watched: they load their kernel themselves, too late to turn their callbacks back on.
constexpr std::array kOtherLaunches = {
    CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernelExC_v11060,
    CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernelExC_ptsz_v11060,
    CUPTI_RUNTIME_TRACE_CBID_cudaLaunchCooperativeKernel_v9000,
    CUPTI_RUNTIME_TRACE_CBID_cudaLaunchCooperativeKernel_ptsz_v9000};
constexpr std::array kErrorChecks = {CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020,
                                     CUPTI_RUNTIME_TRACE_CBID_cudaPeekAtLastError_v3020};

constexpr std::array kCodeLookups = {
    CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadData, CUPTI_DRIVER_TRACE_CBID_cuLibraryGetKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLibraryGetModule, CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction};

RefusalWatch* g_watch = nullptr;

// Keeps a failure that the driver reported from being recorded again as the runtime returns it.
thread_local bool g_driver_refused = false;

std::uint32_t attribute(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  if (function != nullptr) cuFuncGetAttribute(&value, which, function);
  return value;
}

// The runtime's error numbers are the driver's, apart from a few of its own.
std::string error_name(int error) {
  if (error == cudaErrorInvalidConfiguration) return "cudaErrorInvalidConfiguration";
  if (error == cudaErrorInvalidDeviceFunction) return "cudaErrorInvalidDeviceFunction";
  const char* name = nullptr;
  cuGetErrorName(static_cast<CUresult>(error), &name);
  return name == nullptr ? "CUDA error " + std::to_string(error) : name;
}

Launch decode_runtime_launch(std::string_view call_name, const void* parameters) {
  const auto from = [](const auto& p, std::size_t shared_bytes) {
    return Launch{nullptr,
                  {p.gridDim.x, p.gridDim.y, p.gridDim.z},
                  {p.blockDim.x, p.blockDim.y, p.blockDim.z},
                  shared_bytes,
                  p.stream};
  };
  if (call_name.starts_with("cudaLaunchKernelExC")) {
    const auto* config = static_cast<const cudaLaunchKernelExC_v11060_params*>(parameters)->config;
    return config == nullptr ? Launch{} : from(*config, config->dynamicSmemBytes);
  }
  // A cooperative launch's parameters are the same.
  const auto& call = *static_cast<const cudaLaunchKernel_v7000_params*>(parameters);
  return from(call, call.sharedMem);
}

void record(const Launch& launch, const CUpti_CallbackData& data, int error) {
  static auto* const mutex = new std::mutex;
  static auto* const known = new std::map<std::string, std::uint32_t>;

  // If what was launched is no kernel, the name points anywhere.
  const bool has_name = error != CUDA_ERROR_INVALID_HANDLE &&
                        error != cudaErrorInvalidDeviceFunction && data.symbolName != nullptr;
  CUfunction function = as_function(launch.function);
  const std::uint32_t static_shared = attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  const LaunchFailure failure{
      .name = has_name ? data.symbolName : "",
      .error = error_name(error),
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
            .site = guest::cuda_call_site(0)};

  const std::lock_guard lock(*mutex);
  const auto [entry, is_new] = known->emplace(encoded, known->size());
  if (is_new) guest::append_encoded(encoded);
  call.amount = entry->second;
  guest::append(call);
}

}  // namespace

void watch_for_failed_launches() {
  const auto set = [](When when, CUpti_CallbackDomain domain, const auto& ids) {
    for (const CUpti_CallbackId id : ids) watch(domain, id, when);
  };
  g_watch = new RefusalWatch([set](bool enabled) {
    set(enabled ? When::kInWindows : When::kNever, CUPTI_CB_DOMAIN_RUNTIME_API, kPlainLaunches);
  });
  set(When::kInWindows, CUPTI_CB_DOMAIN_RUNTIME_API, kOtherLaunches);
  set(When::kInWindows, CUPTI_CB_DOMAIN_RUNTIME_API, kErrorChecks);
  set(When::kAlways, CUPTI_CB_DOMAIN_DRIVER_API, kCodeLookups);
}

void note_driver_result(CUpti_CallbackId id, CUresult result) {
  if (std::ranges::count(kCodeLookups, id) == 0) return;
  if (result != CUDA_SUCCESS || id == CUPTI_DRIVER_TRACE_CBID_cuLibraryGetModule ||
      id == CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction) {
    g_watch->expect_refusals();
  } else if (id == CUPTI_DRIVER_TRACE_CBID_cuLibraryGetKernel) {
    g_watch->note_new_runtime();
  }
}

void on_runtime_call(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  const bool is_launch = std::ranges::count(kErrorChecks, id) == 0;
  if (data.callbackSite == CUPTI_API_ENTER) {
    if (is_launch) g_watch->note_start_of_launch();
    g_driver_refused = false;
    return;
  }
  const int error = *static_cast<const cudaError_t*>(data.functionReturnValue);
  if (is_launch) g_watch->note_launch();
  if (error == cudaSuccess || g_driver_refused) return;
  if (is_launch) {
    record(decode_runtime_launch(data.functionName, data.functionParams), data, error);
  } else {
    guest::append(
        Call{.kind = CallKind::kErrorCheck, .thread = guest::thread_id(), .start = guest::now()});
  }
}

void record_failed_driver_launch(const Launch& launch, const CUpti_CallbackData& data,
                                 CUresult result) {
  g_driver_refused = true;
  record(launch, data, result);
}

}  // namespace bwprobe::probe
