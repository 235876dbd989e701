#pragma once

#include "analyzers/rules/registry.h"

namespace bwprobe {

// The user cannot edit a library's kernel, and its authors tuned it. Gives a cause in one a fix
// that the caller can make; false if there is none, or too little to gain.
bool adapt_to_library(const KernelProfile& kernel, const rules::KernelRule& rule,
                      rules::Cause& cause);

}  // namespace bwprobe
