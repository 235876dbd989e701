#pragma once

#include <cstdint>
#include <optional>

#include "probe/guest/modules.h"

namespace bwprobe::guest {

bool is_python_interpreter(const Module& module);

// The site made of the running script's lines. Empty if this thread is not running one just now.
std::optional<std::uint32_t> python_site();

}  // namespace bwprobe::guest
