#pragma once

#include <cstdint>
#include <optional>

#include "probe/guest/modules.h"

namespace bwprobe::guest {

bool is_python_interpreter(const Module& module);

// Whether the script asked for the clock read that this thread is in. The interpreter's allocator
// and locks read the clock too, and nothing may call into the interpreter from there.
bool is_read_for_script(std::int32_t clock, std::uintptr_t caller);

// The site made of the running script's lines. Empty if this thread is not running one just now.
std::optional<std::uint32_t> python_site();

}  // namespace bwprobe::guest
