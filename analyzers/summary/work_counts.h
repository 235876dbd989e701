#pragma once

#include "analyzers/diagnosis.h"
#include "analyzers/scope/scope.h"

namespace bwprobe {

WorkCounts count_work(const Scope& scope);

}  // namespace bwprobe
