#pragma once

#include "probe/guest/guest.h"

namespace bwprobe::probe {

// The process's one view, made when the program is about to use the GPU. A run that was started
// early waits here, as it does not yet know what to sample.
template <class View>
View& planned_view() {
  static View* const view = [] {
    guest::await_plan(Hold::kAtContext);
    return new View;
  }();
  return *view;
}

}  // namespace bwprobe::probe
