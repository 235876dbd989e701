#pragma once

#include "analyzers/compare/comparison.h"

namespace bwprobe {

// Why a paired kernel's launch takes another time, by the mechanisms whose time changed most: "36
// us less waiting for memory, at sgemm.cu:63". Empty unless both accounts rest on the same view,
// and explain half of the change.
std::optional<std::string> change_in_account(const KernelChange& change);

}  // namespace bwprobe
