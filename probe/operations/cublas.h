#pragma once

#include "probe/operations/op_stack.h"

namespace bwprobe::probe {

// Has cuBLAS report its products. `library` is a handle of cuBLASLt, through which they all go.
// Null if the user has asked for its log.
Switch observe_cublas(void* library);

// Begins the operator that a line of that log describes, if it is a product.
void begin_logged_product(std::string_view line);

}  // namespace bwprobe::probe
