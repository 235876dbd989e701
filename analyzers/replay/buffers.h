#pragma once

#include "capture/replay.h"

// A snapshot's memory as the user knows it: by the parameters that point to it.

namespace bwprobe {

// By address. They cover all the saved memory, and have the types that the signature gives.
std::vector<SavedBuffer> buffers_of(const SavedLaunch& launch);

std::vector<Scalar> float_parameters_of(const SavedLaunch& launch);
// Other values for those, so that none hides an error by being 1, tiny or the same as another.
std::vector<Scalar> other_scalars_of(const SavedLaunch& launch);

// Such as "parameter 2".
std::string name_of(const SavedBuffer& buffer);
// Such as "byte 4096 of parameter 2".
std::string describe_address(std::uint64_t address, const std::vector<SavedBuffer>& buffers);

}  // namespace bwprobe
