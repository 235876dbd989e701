#pragma once

#include <cupti.h>

#include "probe/cuda/launch.h"

// Launches that were refused, by the driver or already by the runtime, and whether the program
// looked at the error.

namespace bwprobe::probe {

void watch_for_failed_launches();
void note_driver_result(CUpti_CallbackId id, CUresult result);
void on_runtime_call(CUpti_CallbackId id, const CUpti_CallbackData& data);
void record_failed_driver_launch(const Launch& launch, const CUpti_CallbackData& data,
                                 CUresult result);

}  // namespace bwprobe::probe
