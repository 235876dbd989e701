#pragma once

#include <filesystem>

#include "capture/capture.h"
#include "probe/launcher/child.h"
#include "probe/plan.h"

namespace bwprobe {

// Runs the program once with the guest library in it, and adds what its processes recorded to
// `capture`. `directory` is created, and removed again.
ChildResult run_view(const Plan& plan, const std::filesystem::path& guest_library,
                     const std::filesystem::path& directory, ChildOptions child, Capture& capture);

}  // namespace bwprobe
