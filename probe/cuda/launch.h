#pragma once

#include <cupti.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "capture/basics.h"
#include "probe/cuda/function.h"

namespace bwprobe::probe {

inline constexpr std::array<CUpti_CallbackId, 6> kCaptureCallbacks = {
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
    CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz};

struct Launch {
  CUfunction function;
  Dim3 grid;
  Dim3 block;
  std::uint64_t shared_bytes;
  CUstream stream;
  void** parameters = nullptr;
  void** extra = nullptr;
};

inline Launch decode_launch(std::string_view call_name, const void* parameters) {
  const auto from = [](CUfunction function, const auto& p) {
    return Launch{function,
                  {p.gridDimX, p.gridDimY, p.gridDimZ},
                  {p.blockDimX, p.blockDimY, p.blockDimZ},
                  p.sharedMemBytes,
                  p.hStream};
  };
  Launch launch{};
  if (call_name.starts_with("cuLaunchKernelEx")) {
    const auto& call = *static_cast<const cuLaunchKernelEx_params*>(parameters);
    if (call.config != nullptr) launch = from(call.f, *call.config);
    launch.parameters = call.kernelParams;
    launch.extra = call.extra;
    return launch;
  }
  // A cooperative launch's parameters are the same, up to `extra`.
  const auto& call = *static_cast<const cuLaunchKernel_params*>(parameters);
  launch = from(call.f, call);
  launch.parameters = call.kernelParams;
  if (call_name.starts_with("cuLaunchKernel")) launch.extra = call.extra;
  return launch;
}

inline std::span<const CUlaunchAttribute> attributes_of(std::string_view call_name,
                                                        const void* parameters) {
  if (!call_name.starts_with("cuLaunchKernelEx")) return {};
  const CUlaunchConfig* config = static_cast<const cuLaunchKernelEx_params*>(parameters)->config;
  if (config == nullptr || config->attrs == nullptr) return {};
  return {config->attrs, config->numAttrs};
}

// Whether it may start before the kernel ahead of it has ended: a programmatic dependent launch.
inline bool may_start_early(std::string_view call_name, const void* parameters) {
  return std::ranges::any_of(attributes_of(call_name, parameters), [](const auto& attribute) {
    return attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
           (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            attribute.value.programmaticStreamSerializationAllowed != 0);
  });
}

// Work given to a capturing stream goes into a graph and does not run.
inline bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuStreamIsCapturing(stream == nullptr ? CU_STREAM_PER_THREAD : stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace bwprobe::probe
