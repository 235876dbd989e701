#pragma once

#include "probe/cuda/machine_code.h"

namespace bwprobe::probe {

// Sets Op::carried, on the last branch of each loop. What passes from round to round through
// memory, or in a predicate alone, is not seen.
void note_what_loops_carry(const std::vector<MachineInstruction>& code, std::vector<Op>& ops);

}  // namespace bwprobe::probe
