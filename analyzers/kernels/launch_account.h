#pragma once

#include "analyzers/kernels/kernel_profile.h"

namespace bwprobe {

// Gives all of one launch's time to lines and mechanisms, with no rule.
Account account_for_launch(const KernelProfile& kernel);

}  // namespace bwprobe
