#pragma once

#include "analyzers/diagnosis.h"
#include "analyzers/step/step.h"

namespace bwprobe {

// The step's products, convolutions and attentions, by shape. The most time first.
std::vector<OperationRow> operation_rows(const Step& step);

}  // namespace bwprobe
