#pragma once

#include "reports/html/markup.h"

namespace bwprobe::reports::html {

// Bands from the rows that write a step's bytes to those that read them. Nothing if the bytes were
// not followed.
Markup byte_flow(const StepAccount& step, const Recording& recording);

}  // namespace bwprobe::reports::html
