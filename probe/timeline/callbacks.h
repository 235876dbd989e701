#pragma once

#include <cupti.h>

#include <cstdint>

// Which of the program's calls CUPTI tells us of. Each costs it time, so before a window there are
// only those that keep track of its memory and its code.

namespace bwprobe::probe {

void subscribe(CUpti_CallbackFunc callback);

enum class When : std::uint8_t { kNever, kInWindows, kAlways };

// A call that this CUPTI does not know is passed over. kAlways is never taken back.
void watch(CUpti_CallbackDomain domain, CUpti_CallbackId id, When when);
void set_window_callbacks(bool are_on);

}  // namespace bwprobe::probe
