#pragma once

#include <cuda.h>

// Gets CUPTI's records into the spool: often, in case the program is killed, and at its end.

namespace bwprobe::probe {

void start_flusher();
void note_context_created(CUcontext context);
void note_context_destroyed(CUcontext context);

}  // namespace bwprobe::probe
