#pragma once

#include "probe/cuda/machine_code.h"
#include "probe/cuda/traits.h"

// An instruction's operands and result. Predicates and uniform registers are not followed.

namespace bwprobe::probe {

struct Registers {
  unsigned first = kZeroRegister;
  unsigned count = 1;
};

// What one instruction does with values.
struct Effect {
  enum class Kind : std::uint8_t {
    kComputes,
    kMoves,
    kMovesHalves,  // So an f32 on one side is a bf16 on the other.
    kLoads,        // These three have their address first, and then what they store.
    kStores,
    kIsAtomic,
  };
  enum class Space : std::uint8_t { kGlobal, kShared, kLocal, kConstant };

  Kind kind = Kind::kComputes;
  Registers result;
  std::array<Registers, 3> operands;
  Traits uses = 0;
  Traits makes = 0;
  Space space = Space::kGlobal;
  unsigned terms = 0;  // A bit for each operand that is only added to the rest, or only moved.
  bool picks = false;  // Its terms are not added: it takes their extreme, or joins their bits.
};

Effect effect_of(const MachineInstruction& code, OpKind kind);

}  // namespace bwprobe::probe
