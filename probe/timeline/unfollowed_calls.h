#pragma once

#include <cupti.h>

// Calls whose effect the timeline cannot follow. A program that makes one is told so.

namespace bwprobe::probe {

void watch_for_unfollowed_calls();
void note_if_unfollowed(CUpti_CallbackId id);

}  // namespace bwprobe::probe
