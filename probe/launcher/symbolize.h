#pragma once

#include "capture/capture.h"

namespace bwprobe {

// Replaces each site's code addresses by the program's own frames, using addr2line.
void symbolize_sites(Capture& capture);

// Copies the source line of each location into the capture, which can then be read anywhere.
void quote_source_lines(Capture& capture);

}  // namespace bwprobe
