#pragma once

#include "analyzers/rules/rule.h"

namespace bwprobe {

// The user cannot edit a library's kernel, and its authors tuned it. Gives a cause in one a fix
// that the caller can make; false if there is none, or too little to gain.
bool adapt_to_library(const KernelProfile& kernel, rules::Cause& cause);

}  // namespace bwprobe
