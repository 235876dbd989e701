#pragma once

#include <cupti.h>

// Has this process enter and leave windows. Each change is made while the GPU is idle and the
// program's calls wait at a gate.

namespace bwprobe::probe {

// Call once before the first context exists.
void start_windows();
// Call often, from one thread.
void follow_window();
// For the program's end.
void open_gate();

// On entering and on leaving each call of the driver's, outside our own code.
void pass_gate(CUpti_CallbackId id);
void after_gated_call(CUpti_CallbackId id, CUresult result);

}  // namespace bwprobe::probe
