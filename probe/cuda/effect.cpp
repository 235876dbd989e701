#include "probe/cuda/effect.h"

#include <bit>

namespace bwprobe::probe {
namespace {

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
  [[nodiscard]] static Effect adding(Effect effect, unsigned terms = kAllTerms) {
    effect.terms = terms;
    return effect;
  }
  [[nodiscard]] static Effect picking(Effect effect) {
    effect.picks = true;
    return adding(effect);
  }
  [[nodiscard]] Effect test(Traits uses) const {
    Effect effect = compute(uses, 0, {a, b});
    effect.result = {};
    return effect;
  }
  [[nodiscard]] Effect move(Kind how, unsigned one, unsigned other = kZeroRegister) const {
    return adding({how, {result}, {Registers{one}, Registers{other}}});
  }
  [[nodiscard]] Effect effect() const;
  [[nodiscard]] Effect effect_on_floats() const;

  static constexpr unsigned kAllTerms = 7;

  MachineInstruction code;
  OpKind kind;
  // An operand that is a constant takes the second place, and moves a register there to the third.
  bool has_no_constant = (code.low >> 9 & 7) == 1;
  unsigned result = code.low >> 16 & 0xff;
  unsigned a = code.low >> 24 & 0xff;
  unsigned b = has_no_constant ? code.low >> 32 & 0xff : kZeroRegister;
  unsigned c = code.high & 0xff;
  // Of a product and a sum. In these three forms, the constant is the term and `c` a factor.
  unsigned last_term = (0b1000'1100U >> (code.low >> 9 & 7) & 1) != 0 ? 0 : 4;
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
      return picking(logic);
    case 0x019:  // SHF
      return immediate == 16 ? move(Kind::kMovesHalves, a, c) : logic;
    case 0x024:  // IMAD
      if (a == kZeroRegister)
        return move(Kind::kMoves, (code.low >> 9 & 7) == 1 ? c : kZeroRegister);
      if (immediate == 0x10000 && c == kZeroRegister) return move(Kind::kMovesHalves, a);
      [[fallthrough]];
    case 0x015:  // VABSDIFF4
    case 0x026:  // IDP
    case 0x027:  // IMAD.HI
      return adding(compute(0, kMadeAsInteger, {a, b, c}), immediate == 1 ? kAllTerms : last_term);
    case 0x010:  // IADD3
      return adding(compute(0, kMadeAsInteger, {a, b, c}));
    case 0x00f:  // VIMNMX3
      return picking(compute(0, kMadeAsInteger, {a, b, c}));
    case 0x046:  // VIADDMNMX
      return compute(0, kMadeAsInteger, {a, b, c});
    case 0x011:  // LEA
      return adding(compute(0, kMadeAsInteger, {a, b, c}), 2);
    case 0x025:  // IMAD.WIDE
      return adding({Kind::kComputes,
                     {result, 2},
                     {Registers{a}, Registers{b}, Registers{c, last_term != 0 ? 2U : 1U}},
                     0,
                     kMadeAsInteger},
                    last_term);
    case 0x036:  // VIADD
      return adding(compute(0, kMadeAsInteger, {a, b}));
    case 0x017:  // IMNMX
    case 0x048:  // VIMNMX
      return picking(compute(0, kMadeAsInteger, {a, b}));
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
      return {.result = {result, (code.high >> 16 & 1) != 0 ? 2U : 1U}};
    case 0x003:  // P2R
    case 0x006:  // VOTE
    case 0x119:  // S2R
    case 0x1a1:  // MATCH
      return compute(0, 0, {});
    default:
      return effect_on_floats();
  }
}

Effect Arithmetic::effect_on_floats() const {
  const Traits halves = (code.high >> 21 & 1) != 0 ? kAsBf16 : kAsF16;
  switch (code.opcode()) {
    case 0x009:  // FMNMX
      return picking(compute(kAsF32, kAsF32, {a, b}));
    case 0x021:  // FADD
      return adding(compute(kAsF32, kAsF32, {a, b}));
    case 0x00a:  // FSET
    case 0x020:  // FMUL
      return compute(kAsF32, kAsF32, {a, b});
    case 0x023:  // FFMA
      return adding(compute(kAsF32, kAsF32, {a, b, c}), last_term);
    case 0x107:  // FRND
    case 0x108:  // MUFU
      return compute(kAsF32, kAsF32, {b});
    case 0x00b:  // FSETP
      return test(kAsF32);
    case 0x028:  // DMUL
      return compute(kAsF64, kAsF64, {a, b});
    case 0x029:  // DADD
      return adding(compute(kAsF64, kAsF64, {a, has_no_constant ? c : kZeroRegister}));
    case 0x02b:  // DFMA
      return adding(compute(kAsF64, kAsF64, {a, b, c}), last_term);
    case 0x02a:  // DSETP
      return test(kAsF64);
    case 0x030:  // HADD2, which also widens
      return adding(compute(halves, (code.high >> 14 & 1) != 0 ? kAsF32 : halves, {a, b}));
    case 0x032:  // HMUL2
      return compute(halves, halves, {a, b});
    case 0x040:  // HMNMX2
      return picking(compute(halves, halves, {a, b}));
    case 0x031:  // HFMA2, which also sets a register to any constant
    case 0x035:
      if (kind == OpKind::kInteger) return adding(compute(0, kMadeAsInteger, {a, b}));
      return a == kZeroRegister ? compute(0, 0, {})
                                : adding(compute(halves, halves, {a, b, c}), last_term);

    case 0x03e:  // F2FP, of which the forms for 8 bits are not known here
      return (code.high >> 13 & 0x7fff) != 0
                 ? compute(0, 0, {a, b})
                 : compute(kAsF32, (code.high >> 12 & 1) != 0 ? kAsBf16 : kAsF16, {a, b});
    case 0x104:  // F2F
    case 0x110:
      return adding(compute(float_of_size(code.high >> 20), float_of_size(code.high >> 11), {b}));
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

}  // namespace

Effect effect_of(const MachineInstruction& code, OpKind kind) {
  if ((kind >= OpKind::kLoad && kind <= OpKind::kSharedCompareAndSwap && kind != OpKind::kTexture &&
       (kind != OpKind::kAsyncCopy || code.opcode() == 0x1ae)) ||
      kind == OpKind::kConstantLoad)
    return effect_of_access(code, kind);
  return Arithmetic{code, kind}.effect();
}

std::array<Registers, 2> texels_of(const MachineInstruction& code) {
  constexpr std::uint64_t kFirstOfSurfaces = 0x199;
  if (!code.uses_texture() || code.opcode() >= kFirstOfSurfaces) return {};
  const auto channels = static_cast<unsigned>(std::popcount(code.high >> 8 & 0xf));
  return {Registers{static_cast<unsigned>(code.low >> 16 & 0xff), std::min(channels, 2U)},
          Registers{static_cast<unsigned>(code.high & 0xff), std::max(channels, 2U) - 2}};
}

Predicates predicates_of(const MachineInstruction& code) {
  const auto field = [&](int bit) { return static_cast<unsigned>(code.high >> bit & 7); };
  Predicates predicates;
  switch (code.opcode()) {
    case 0x01c:  // PLOP3
      return {{field(23), field(13), field(4)}, field(17)};
    case 0x006:  // VOTE
    case 0x00b:  // FSETP
    case 0x00c:  // ISETP
    case 0x012:  // LOP3
    case 0x02a:  // DSETP
    case 0x034:  // HSETP2
      predicates.read[0] = field(23);
      [[fallthrough]];
    case 0x102:  // FCHK
    case 0x189:  // SHFL
      predicates.written = field(17);
      break;
    case 0x007:  // SEL
    case 0x008:  // FSEL
    case 0x147:  // BRA
      predicates.read[0] = field(23);
      break;
    default:
      break;
  }
  return predicates;
}

}  // namespace bwprobe::probe
