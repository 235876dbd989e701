#include "probe/checks/value_flow.h"

#include "probe/cuda/machine_code.h"
#include "probe/cuda/outline.h"

namespace bwprobe::replay {
namespace {

using probe::MachineInstruction;

constexpr unsigned kZeroRegister = 0xff;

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
};

Traits float_of_size(std::uint64_t code) {
  constexpr std::array<Traits, 8> kSizes = {0, kAsF16, kAsF32, kAsF64, kAsBf16};
  return kSizes.at(code & 7);
}

Traits type_of_atomic(const MachineInstruction& code) {
  const std::uint64_t type = code.high >> 9 & 0xf;
  if (const std::uint64_t opcode = code.opcode();
      opcode == 0x1a2 || opcode == 0x1a3 || opcode == 0x1a6)
    return type < 3 ? kAsF16 : type < 6 ? kAsBf16 : type < 12 ? kAsF32 : kAsF64;
  return type == 3 ? kAsF32 : type == 4 ? kAsF16 : type == 6 ? kAsF64 : kMadeAsInteger;
}

Effect effect_of_access(const MachineInstruction& code, OpKind kind) {
  using enum OpKind;
  const auto field = [&](int bit) { return static_cast<unsigned>(code.low >> bit & 0xff); };
  const std::uint64_t width = code.high >> 9 & 7;
  const unsigned words = width < 5 ? 1 : width == 5 ? 2 : 4;
  Effect effect{.kind = Effect::Kind::kLoads};
  effect.space = kind <= kAsyncCopy      ? Effect::Space::kGlobal
                 : kind <= kLocalStore   ? Effect::Space::kLocal
                 : kind == kConstantLoad ? Effect::Space::kConstant
                                         : Effect::Space::kShared;
  effect.operands[0] = {field(24), effect.space == Effect::Space::kGlobal ? 2U : 1U};
  if (kind == kStore || kind == kLocalStore || kind == kSharedStore) {
    effect.kind = Effect::Kind::kStores;
    effect.operands[1] = {field(32), words};
  } else if (kind == kAtomic || kind == kSharedAtomic || kind == kCompareAndSwap ||
             kind == kSharedCompareAndSwap) {
    const bool swaps = kind == kCompareAndSwap || kind == kSharedCompareAndSwap;
    const bool has_result = code.opcode() != 0x18e && code.opcode() != 0x1a6;
    effect.kind = Effect::Kind::kIsAtomic;
    effect.makes = swaps ? 0 : kind == kAtomic ? type_of_atomic(code) : kMadeAsInteger;
    effect.result = {has_result ? field(16) : kZeroRegister, effect.makes == kAsF64 ? 2U : 1U};
    effect.operands[1] = {swaps ? static_cast<unsigned>(code.high & 0xff) : field(32),
                          effect.result.count};
  } else if (kind != kAsyncCopy) {
    // ldmatrix has its count of matrices where the others have their width.
    effect.result = {field(16), code.opcode() == 0x3b ? 1U << (code.high >> 8 & 3) : words};
  }
  return effect;
}

// An instruction that touches no memory.
struct Arithmetic {
  using Kind = Effect::Kind;

  [[nodiscard]] Effect compute(Traits uses, Traits makes,
                               std::initializer_list<unsigned> operands) const {
    const auto words = [](Traits type) { return type == kAsF64 ? 2U : 1U; };
    Effect effect{Kind::kComputes, {result, words(makes)}, {}, uses, makes};
    std::ranges::transform(operands, effect.operands.begin(), [&](unsigned one) {
      return Registers{one, words(uses)};
    });
    return effect;
  }
  [[nodiscard]] Effect test(Traits uses) const {
    Effect effect = compute(uses, 0, {a, b});
    effect.result = {};
    return effect;
  }
  [[nodiscard]] Effect move(Kind how, unsigned one, unsigned other = kZeroRegister) const {
    return Effect{how, {result}, {Registers{one}, Registers{other}}};
  }
  [[nodiscard]] Effect effect() const;
  [[nodiscard]] Effect effect_on_floats() const;

  MachineInstruction code;
  OpKind kind;
  // An operand that is a constant takes the second place, and moves a register there to the third.
  bool has_no_constant = (code.low >> 9 & 7) == 1;
  unsigned result = code.low >> 16 & 0xff;
  unsigned a = code.low >> 24 & 0xff;
  unsigned b = has_no_constant ? code.low >> 32 & 0xff : kZeroRegister;
  unsigned c = code.high & 0xff;
};

Effect Arithmetic::effect() const {
  const std::uint64_t immediate = (code.low >> 9 & 7) == 4 ? code.low >> 32 : 0;
  // Logic and shifts serve floats too, so they do not say what they make.
  const Effect logic = compute(0, 0, {a, b, c});
  switch (code.opcode()) {
    case 0x002:  // MOV
      return move(Kind::kMoves, b);
    case 0x007:  // SEL
    case 0x008:  // FSEL
      return move(Kind::kMoves, a, b);
    case 0x189:  // SHFL
      return move(Kind::kMoves, a);
    case 0x016:  // PRMT
      return move(Kind::kMovesHalves, a, c);
    case 0x012:  // LOP3
      return logic;
    case 0x019:  // SHF
      return immediate == 16 ? move(Kind::kMovesHalves, a, c) : logic;
    case 0x024:  // IMAD
      if (a == kZeroRegister)
        return move(Kind::kMoves, (code.low >> 9 & 7) == 1 ? c : kZeroRegister);
      if (immediate == 0x10000 && c == kZeroRegister) return move(Kind::kMovesHalves, a);
      [[fallthrough]];
    case 0x010:  // IADD3
    case 0x011:  // LEA
    case 0x026:  // IDP
    case 0x027:  // IMAD.HI
      return compute(0, kMadeAsInteger, {a, b, c});
    case 0x025:  // IMAD.WIDE
      return {Kind::kComputes,
              {result, 2},
              {Registers{a}, Registers{b}, Registers{c, 2}},
              0,
              kMadeAsInteger};
    case 0x017:  // IMNMX
    case 0x036:  // VIADD
    case 0x048:  // VIMNMX
      return compute(0, kMadeAsInteger, {a, b});
    case 0x013:  // IABS
    case 0x100:  // FLO
    case 0x101:  // BREV
    case 0x109:  // POPC
      return compute(0, kMadeAsInteger, {b});
    case 0x00c:  // ISETP
      return test(kIsCompared);
    case 0x0ca:  // R2UR, and uniform registers are not followed
      return {.operands = {Registers{a}}, .uses = kSteers};
    case 0x005:  // CS2R
    case 0x119:  // S2R
      return compute(0, 0, {});
    default:
      return effect_on_floats();
  }
}

Effect Arithmetic::effect_on_floats() const {
  const Traits halves = (code.high >> 21 & 1) != 0 ? kAsBf16 : kAsF16;
  switch (code.opcode()) {
    case 0x009:  // FMNMX
    case 0x00a:  // FSET
    case 0x020:  // FMUL
    case 0x021:  // FADD
      return compute(kAsF32, kAsF32, {a, b});
    case 0x023:  // FFMA
      return compute(kAsF32, kAsF32, {a, b, c});
    case 0x107:  // FRND
    case 0x108:  // MUFU
      return compute(kAsF32, kAsF32, {b});
    case 0x00b:  // FSETP
      return test(kAsF32);
    case 0x028:  // DMUL
      return compute(kAsF64, kAsF64, {a, b});
    case 0x029:  // DADD
      return compute(kAsF64, kAsF64, {a, has_no_constant ? c : kZeroRegister});
    case 0x02b:  // DFMA
      return compute(kAsF64, kAsF64, {a, b, c});
    case 0x02a:  // DSETP
      return test(kAsF64);
    case 0x030:  // HADD2, which also widens
      return compute(halves, (code.high >> 14 & 1) != 0 ? kAsF32 : halves, {a, b});
    case 0x032:  // HMUL2
    case 0x040:  // HMNMX2
      return compute(halves, halves, {a, b});
    case 0x031:  // HFMA2, which also sets a register to any constant
    case 0x035:
      if (kind == OpKind::kInteger) return compute(0, kMadeAsInteger, {a, b});
      return a == kZeroRegister ? compute(0, 0, {}) : compute(halves, halves, {a, b, c});

    case 0x03e:  // F2FP, of which the forms for 8 bits are not known here
      return (code.high >> 13 & 0x7fff) != 0
                 ? compute(0, 0, {a, b})
                 : compute(kAsF32, (code.high >> 12 & 1) != 0 ? kAsBf16 : kAsF16, {a, b});
    case 0x104:  // F2F
    case 0x110:
      return compute(float_of_size(code.high >> 20), float_of_size(code.high >> 11), {b});
    case 0x105:  // F2I
    case 0x111:
      return compute(float_of_size(code.high >> 20 & 3), kMadeAsInteger, {b});
    case 0x045:  // I2F
    case 0x106:
    case 0x112:
      return compute(0, float_of_size(code.high >> 11), {b});
    case 0x03c: {  // HMMA
      constexpr std::array<Traits, 4> kInputs = {kAsF16, kAsBf16, kAsF32};
      const unsigned depth = (code.high >> 11 & 1) != 0 ? 2 : 1;
      const bool is_wide = (code.high >> 12 & 1) != 0;
      return {Kind::kComputes,
              {result, is_wide ? 4U : 2U},
              {Registers{a, 2 * depth}, Registers{b, depth}},
              kInputs.at(code.high >> 18 & 3),
              is_wide ? kAsF32 : kAsF16};
    }
    default:
      return {};
  }
}

Effect effect_of(const MachineInstruction& code, OpKind kind) {
  if ((kind >= OpKind::kLoad && kind <= OpKind::kSharedCompareAndSwap && kind != OpKind::kTexture &&
       (kind != OpKind::kAsyncCopy || code.opcode() == 0x1ae)) ||
      kind == OpKind::kConstantLoad)
    return effect_of_access(code, kind);
  return Arithmetic{code, kind}.effect();
}

Traits as_halves(Traits traits) {
  return (traits & kAsF32) != 0 ? (traits & ~kAsF32) | kAsBf16 : traits;
}

// The traits of what each register holds, at one place in the code.
class State {
 public:
  [[nodiscard]] Traits at(Registers of, unsigned word) const {
    return word < of.count && of.first + word < kZeroRegister ? traits_.at(of.first + word) : 0;
  }
  [[nodiscard]] Traits all(Registers of) const {
    return at(of, 0) | at(of, 1) | at(of, 2) | at(of, 3);
  }
  [[nodiscard]] std::uint32_t words(Registers of) const {
    return at(of, 0) | at(of, 1) << 8U | at(of, 2) << 16U | std::uint32_t{at(of, 3)} << 24U;
  }
  void add(Registers to, Traits traits) {
    for (unsigned i = to.first; i < std::min(to.first + to.count, kZeroRegister); ++i)
      traits_.at(i) |= traits;
  }
  void clear(Registers those) {
    for (unsigned i = those.first; i < std::min(those.first + those.count, kZeroRegister); ++i)
      traits_.at(i) = 0;
  }
  // Gives whether it gained any.
  bool merge(const State& other) {
    const auto old = traits_;
    std::ranges::transform(traits_, other.traits_, traits_.begin(), std::bit_or());
    return traits_ != old;
  }

 private:
  std::array<Traits, kZeroRegister> traits_{};
};

// Shared and local memory each count as one register that is never overwritten. Calls are not
// followed.
class Flow {
 public:
  Flow(std::vector<Op> ops, std::vector<Effect> effects)
      : ops_(std::move(ops)),
        effects_(std::move(effects)),
        made_(ops_.size()),
        used_(ops_.size()),
        traits_(ops_.size()) {}

  std::vector<std::uint32_t> follow() {
    for (bool has_grown = true; has_grown;) {
      const auto memories = std::pair(made_in_, used_from_);
      has_grown = false;
      for (std::size_t at = 0; at < ops_.size(); ++at) {
        const State after = step_forward(at);
        for (const std::size_t next : successors(at)) has_grown |= made_[next].merge(after);
      }
      for (std::size_t at = ops_.size(); at-- > 0;) {
        State after;
        for (const std::size_t next : successors(at)) after.merge(used_[next]);
        has_grown |= used_[at].merge(step_back(at, after));
      }
      has_grown |= memories != std::pair(made_in_, used_from_);
    }
    return traits_;
  }

 private:
  using Kind = Effect::Kind;
  using Space = Effect::Space;
  using BySpace = std::array<Traits, 4>;
  static constexpr std::uint32_t kEachWord = 0x01010101;

  [[nodiscard]] std::vector<std::size_t> successors(std::size_t at) const {
    const Op& op = ops_[at];
    std::vector<std::size_t> next;
    if (op.kind == OpKind::kBranch && op.jump != 0) next.push_back(at + op.jump);
    const bool leaves =
        op.kind == OpKind::kBranch || op.kind == OpKind::kExit || op.kind == OpKind::kReturn;
    if ((!leaves || op.is_conditional) && at + 1 < ops_.size()) next.push_back(at + 1);
    return next;
  }

  State step_forward(std::size_t at) {
    const Effect& effect = effects_[at];
    State state = made_[at];
    Traits& memory = made_in_.at(static_cast<std::size_t>(effect.space));
    const Traits taken = state.all(effect.operands[0]) | state.all(effect.operands[1]);
    Traits made = effect.makes;
    if (effect.kind == Kind::kMoves) made = taken;
    if (effect.kind == Kind::kMovesHalves) made = as_halves(taken);
    if (effect.kind == Kind::kComputes && made == 0) made = taken & kMadeAsInteger;
    if (effect.kind == Kind::kLoads) made = memory;
    if (effect.kind >= Kind::kStores) {
      const std::uint32_t words = made != 0 ? made * kEachWord : state.words(effect.operands[1]);
      if (effect.space == Space::kGlobal) {
        traits_[at] |= words;
      } else {
        memory |= made != 0 ? made : state.all(effect.operands[1]);
      }
    }
    if (!ops_[at].is_conditional) state.clear(effect.result);
    state.add(effect.result, made);
    return state;
  }

  State step_back(std::size_t at, State state) {
    const Effect& effect = effects_[at];
    Traits& memory = used_from_.at(static_cast<std::size_t>(effect.space));
    const Traits wanted = state.all(effect.result);
    if (effect.kind >= Kind::kLoads && effect.space != Space::kGlobal) memory |= wanted;
    if (effect.kind >= Kind::kLoads && effect.space == Space::kGlobal) {
      traits_[at] |= ops_[at].kind == OpKind::kAsyncCopy
                         ? used_from_.at(static_cast<std::size_t>(Space::kShared)) * kEachWord
                         : state.words(effect.result);
    }
    if (!ops_[at].is_conditional) state.clear(effect.result);
    if (effect.kind >= Kind::kLoads) {
      state.add(effect.operands[0], kSteers);
      state.add(effect.operands[1], memory | (effect.makes & kAsFloat));
      return state;
    }
    const Traits used = effect.kind == Kind::kMoves ? wanted
                        : effect.kind == Kind::kMovesHalves
                            ? as_halves(wanted)
                            : effect.uses | (wanted & (kSteers | kIsCompared));
    for (const Registers& operand : effect.operands) state.add(operand, used);
    return state;
  }

  std::vector<Op> ops_;
  std::vector<Effect> effects_;
  std::vector<State> made_;  // Before each instruction, as is the next.
  std::vector<State> used_;
  BySpace made_in_{};
  BySpace used_from_{};
  std::vector<std::uint32_t> traits_;
};

}  // namespace

std::vector<std::uint32_t> traits_of_accesses(std::string_view cubin, const std::string& function,
                                              std::uint32_t generation) {
  std::vector<Op> ops = probe::outline_of(cubin, function, generation);
  if (ops.empty()) return {};
  std::vector<Effect> effects;
  probe::for_each_instruction(cubin, function,
                              [&](std::uint64_t offset, const MachineInstruction& code) {
                                effects.push_back(effect_of(code, ops[offset / kOpBytes].kind));
                              });
  return Flow(std::move(ops), std::move(effects)).follow();
}

}  // namespace bwprobe::replay
