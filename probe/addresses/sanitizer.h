#pragma once

#include <sanitizer.h>

#include "probe/addresses/footprint.h"
#include "probe/replayer/player.h"

// What the replayers of addresses and of snapshots both ask of the Sanitizer API.

namespace bwprobe::probe {

void check(SanitizerResult result, const char* call);
#define BWPROBE_SANITIZER(function, ...) ::bwprobe::probe::check(function(__VA_ARGS__), #function)

// Call before the driver starts.
void subscribe_to_sanitizer();

// What the patch of each launch gets from now on. With null it does nothing.
void set_patch_argument(void* argument);

// Has the module's global accesses call the patches whose names begin so, once it is patched. Gives
// whether bulk copies will too.
bool patch_global_accesses(CUmodule module, const std::string& prefix = "bwprobe");

bool is_unseen(CodeKind kind, bool sees_bulk_copies);
bool has_unseen_accesses(const replayer::LoadedKernel& kernel, bool sees_bulk_copies);

// At this process's addresses: the program's, and the driver's own, which kernels use too.
AllocationMap allocations_of(const replayer::Memory& memory);

}  // namespace bwprobe::probe
