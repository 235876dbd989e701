#pragma once

#include "analyzers/diagnosis.h"
#include "analyzers/scope/scope.h"

namespace bwprobe {

TimeBreakdown break_down_time(const Scope& scope);

}  // namespace bwprobe
