#pragma once

#include <set>

#include "analyzers/diagnosis.h"
#include "analyzers/step/step.h"

namespace bwprobe {

// For a step whose bytes were followed; the most bytes first. The findings do away with the
// `spared` reads, and save some of the time of the work in `saved`.
std::vector<Handover> handovers_in(const Step& step, const std::vector<std::size_t>& row_of_place,
                                   const std::set<const Read*>& spared,
                                   const std::map<const Work*, double>& saved);

}  // namespace bwprobe
