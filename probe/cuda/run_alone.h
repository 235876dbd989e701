#pragma once

#include <cuda.h>

#include <string_view>

#include "probe/cuda/launch_gate.h"
#include "probe/cuda/targets.h"

// Getting the GPU for one sampled launch, without spoiling what other threads are doing.

namespace bwprobe::probe {

// Takes the gate alone, with the context idle. False if another thread began capturing a graph
// meanwhile: then nothing may wait for the GPU.
inline bool enter_alone(LaunchGate& gate, const Targets& targets) {
  // First without the gate: what is queued may need another thread's launch in order to end.
  if (!targets.is_capturing()) cuCtxSynchronize();
  gate.enter(true);
  if (targets.is_capturing()) return false;
  cuCtxSynchronize();
  return true;
}

// For the calls that begin and end a capture, with CUPTI's data or the Sanitizer's.
template <class Call>
void on_capture_call(LaunchGate& gate, Targets& targets, const Call& call, bool is_entry) {
  if (is_entry) return gate.enter(false);
  const CUresult result = *static_cast<const CUresult*>(call.functionReturnValue);
  if (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
      result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED) {
    targets.note_capture(std::string_view(call.functionName).starts_with("cuStreamBegin"));
  }
  gate.leave();
}

}  // namespace bwprobe::probe
