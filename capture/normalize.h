#pragma once

#include "capture/capture.h"

namespace bwprobe {

// Gives a capture the properties that analyzers rely on: tables in their documented order, every
// index in range, every time and size within bounds. Records that break them are dropped, and a
// loss says so.
void normalize(Capture& capture);

}  // namespace bwprobe
