// Puts the probe's observer of operators within reach of a Python script that has no GPU.

#include <dlfcn.h>

#include "probe/guest/guest.h"
#include "probe/operations/cublas.h"
#include "probe/operations/op_stack.h"
#include "probe/operations/pytorch.h"

extern "C" {

bool observe(const char* library) {
  return bwprobe::probe::observe_pytorch(dlopen(library, RTLD_LAZY | RTLD_NOLOAD)) != nullptr;
}

void log_product(const char* line) { bwprobe::probe::begin_logged_product(line); }

void launch(unsigned correlation) { bwprobe::probe::note_work_in_op(correlation, true, true); }
}
