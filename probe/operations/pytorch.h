#pragma once

#include "probe/operations/op_stack.h"

namespace bwprobe::probe {

// Has PyTorch report its operators. `library` is a handle of one of its own, through which its
// functions are found. Null if this version keeps its data in a way that we do not know.
Switch observe_pytorch(void* library);

}  // namespace bwprobe::probe
