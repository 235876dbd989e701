#pragma once

#include "probe/files/locate.h"

// What a run that started early must not do before its turn, as the first run would notice.

namespace bwprobe::files {

void await_turn();

// For a path that is about to be opened: a pipe or a device.
void await_turn_if_shared(const Request& request);

// For any path that is about to be changed: shared memory.
void await_turn_to_change(const char* path);

}  // namespace bwprobe::files
