#pragma once

#include <cupti.h>

namespace bwprobe::probe {

// Records the calls that queue, order, wait for or allocate for GPU work.
void enable_api_callbacks();
void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& data);

// Its kernels' handles may come back as others'.
void forget_known_kernels();

}  // namespace bwprobe::probe
