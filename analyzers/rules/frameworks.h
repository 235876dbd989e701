#pragma once

#include <string_view>

#include "capture/timeline.h"

// Whose words a fix is in. tests/advice applies each such fix.

namespace bwprobe::rules {

// False also if its version was not recorded.
bool is_older(const Process& process, std::string_view library, int major, int minor);

// Whether it is a line of this installed package, or folder in one, such as "transformers/".
bool lies_in(const Location& location, std::string_view package);

}  // namespace bwprobe::rules
