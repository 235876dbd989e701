#pragma once

#include "probe/cuda/machine_code.h"
#include "probe/cuda/traits.h"

// An instruction's operands and result. Uniform registers are not followed.

namespace bwprobe::probe {

inline constexpr unsigned kTruePredicate = 7;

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

// A fetch from a texture puts two channels in one pair of registers, and the rest in another.
std::array<Registers, 2> texels_of(const MachineInstruction& code);

// The predicates that an instruction uses, beside the one that guards it.
struct Predicates {
  std::array<unsigned, 3> read = {kTruePredicate, kTruePredicate, kTruePredicate};
  unsigned written = kTruePredicate;
};

Predicates predicates_of(const MachineInstruction& code);

}  // namespace bwprobe::probe
