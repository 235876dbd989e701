#pragma once

#include "capture/capture.h"

namespace bwprobe {

// The cuBLAS that the program loaded; empty if none, or once versions have replaced the paths.
std::string path_of_cublas(const Capture& capture);

// Leaves each process one record for each of its libraries and packages of models, with a version
// where the files tell it.
void find_versions(Capture& capture);

}  // namespace bwprobe
