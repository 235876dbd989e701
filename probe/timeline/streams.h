#pragma once

#include <cupti.h>

#include <cstdint>

namespace bwprobe::probe {

// The stream's index in the process's table, to which it is added when first seen.
std::uint32_t stream_index(const CUpti_CallbackData& call, CUstream stream, bool per_thread_default);

}  // namespace bwprobe::probe
