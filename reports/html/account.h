#pragma once

#include "reports/html/kernel_list.h"

namespace bwprobe::reports::html {

// All the time as one bar, by mechanism. Each part leads to its lines, and those to their findings.
Markup account(const Diagnosis& diagnosis, const KernelList& kernels, const std::string& link_base);

}  // namespace bwprobe::reports::html
