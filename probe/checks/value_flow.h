#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "probe/cuda/traits.h"

namespace bwprobe::replay {

// For each instruction that accesses global memory: the traits of up to four words, the first in
// the lowest byte. They come from following each value through the registers, a loaded one to its
// uses and a stored one back to where it was made. Empty if the code is too long.
std::vector<std::uint32_t> traits_of_accesses(std::string_view cubin, const std::string& function,
                                              std::uint32_t generation);

}  // namespace bwprobe::replay
