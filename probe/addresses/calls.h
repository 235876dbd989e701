#pragma once

#include <sanitizer_callbacks.h>
#include <sanitizer_driver_cbid.h>

#include <array>
#include <span>

#include "probe/addresses/check.h"

// The driver's calls, as the Sanitizer API numbers them.

namespace bwprobe::probe {

#define CALL(name) \
  Sanitizer_CallbackId { SANITIZER_CBID_DRIVER_API_##name }
inline constexpr std::array kLaunches = {CALL(cuLaunchKernel),
                                         CALL(cuLaunchKernel_ptsz),
                                         CALL(cuLaunchKernelEx),
                                         CALL(cuLaunchKernelEx_ptsz),
                                         CALL(cuLaunchCooperativeKernel),
                                         CALL(cuLaunchCooperativeKernel_ptsz)};
inline constexpr std::array kGraphLaunches = {CALL(cuGraphLaunch), CALL(cuGraphLaunch_ptsz)};
inline constexpr std::array kInstantiations = {
    CALL(cuGraphInstantiate), CALL(cuGraphInstantiate_v2), CALL(cuGraphInstantiateWithFlags),
    CALL(cuGraphInstantiateWithParams), CALL(cuGraphInstantiateWithParams_ptsz)};
inline constexpr std::array kCaptures = {
    CALL(cuStreamBeginCapture_v2),     CALL(cuStreamBeginCapture_v2_ptsz),
    CALL(cuStreamBeginCaptureToGraph), CALL(cuStreamBeginCaptureToGraph_ptsz),
    CALL(cuStreamEndCapture),          CALL(cuStreamEndCapture_ptsz)};
#undef CALL

// To resources, and to the start of each launch.
inline Sanitizer_SubscriberHandle subscribe(Sanitizer_CallbackFunc on_callback) {
  Sanitizer_SubscriberHandle subscriber = nullptr;
  BWPROBE_SANITIZER(sanitizerSubscribe, &subscriber, on_callback, nullptr);
  BWPROBE_SANITIZER(sanitizerEnableDomain, 1, subscriber, SANITIZER_CB_DOMAIN_RESOURCE);
  BWPROBE_SANITIZER(sanitizerEnableCallback, 1, subscriber, SANITIZER_CB_DOMAIN_LAUNCH,
                    SANITIZER_CBID_LAUNCH_BEGIN);
  return subscriber;
}

inline void enable_calls(Sanitizer_SubscriberHandle subscriber,
                         std::span<const Sanitizer_CallbackId> calls) {
  for (const Sanitizer_CallbackId id : calls)
    BWPROBE_SANITIZER(sanitizerEnableCallback, 1, subscriber, SANITIZER_CB_DOMAIN_DRIVER_API, id);
}

}  // namespace bwprobe::probe
