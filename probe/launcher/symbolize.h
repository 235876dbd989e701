#pragma once

#include "capture/capture.h"

namespace bwprobe {

// Replaces each site's code addresses by the program's own frames, using addr2line.
void symbolize_sites(Capture& capture);

}  // namespace bwprobe
