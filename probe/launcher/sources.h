#pragma once

#include "capture/capture.h"

namespace bwprobe {

// Copies the source line of each location into the capture, which can then be read anywhere.
void quote_source_lines(Capture& capture);

// The git work tree that holds the working directory or, failing that, the sources. Empty if none.
std::string find_repository(Capture& capture);

}  // namespace bwprobe
