#pragma once

#include "probe/cuda/effect.h"

namespace bwprobe::probe {

// Tells the divisors that differ from thread to thread, or that a loop works out anew, from those
// that a launch is given. It counts the instructions behind each value: on a second walk through a
// loop, a value that comes from its own last one has more.
class DivisorFlow {
 public:
  // Gives whether this instruction begins a division whose divisor varies.
  bool step(const MachineInstruction& code, std::int32_t index, const Op& op) {
    const std::uint64_t opcode = code.opcode();
    const std::uint64_t form = code.low >> 9 & 7;
    const bool has_uniform_operand = form >= 6;
    std::uint32_t depth = has_uniform_operand ? uniform(code.low >> 32) : 0;
    if (is_uniform(opcode)) {
      if (opcode != kUniformMove) depth = std::max(depth, uniform(code.low >> 24));
      if (form == 1) depth = std::max(depth, uniform(code.low >> 32));
      uniform(code.low >> 16) = one_more(depth);
    } else if (opcode == kUniformLoad || opcode == kUniformLoadSince10 ||
               opcode == kSpecialToUniform) {
      uniform(code.low >> 16) = 0;
      const bool is_pair = opcode != kSpecialToUniform && (code.high >> 9 & 7) == 5;
      if (is_pair) uniform((code.low >> 16) + 1) = 0;
    } else {
      depth = step_in_thread(code, op, depth);
    }
    if (op.kind == OpKind::kReturn || (op.kind == OpKind::kBranch && op.jump == 0)) forget();
    if (op.note != CodeKind::kIntegerDivision) return false;
    return depth == kOfItsThread || first_depths_.try_emplace(index, depth).first->second != depth;
  }

 private:
  static constexpr std::uint32_t kOfItsThread = UINT32_MAX;
  static constexpr std::uint64_t kUniformMove = 0x82;
  static constexpr std::uint64_t kUniformLoad = 0xb9;
  static constexpr std::uint64_t kUniformLoadSince10 = 0x1ac;
  static constexpr std::uint64_t kSpecialToUniform = 0x1c3;

  // UI2F, UMOV, USEL, UIADD3, ULEA, ULOP3, USHF, and UIMAD in two widths.
  static bool is_uniform(std::uint64_t opcode) {
    constexpr auto kOpcodes =
        std::to_array<std::uint64_t>({0x5a, 0x82, 0x87, 0x90, 0x91, 0x92, 0x99, 0xa4, 0xa5});
    return std::ranges::count(kOpcodes, opcode) > 0;
  }
  static std::uint32_t one_more(std::uint32_t depth) { return std::max(depth, depth + 1); }
  std::uint32_t& uniform(std::uint64_t field) { return uniforms_.at(field & 0xff); }

  std::uint32_t step_in_thread(const MachineInstruction& code, const Op& op, std::uint32_t depth) {
    constexpr std::uint64_t kReadSpecial = 0x119;
    constexpr std::uint64_t kFirstOfBlockIndex = 0x25;
    const Effect effect = effect_of(code, op.kind);
    for (const Registers operand : effect.operands)
      depth = std::max(depth, operand.first < kZeroRegister ? registers_.at(operand.first) : 0);
    std::uint32_t made = one_more(depth);
    // A loop may go through a table of extents.
    if (effect.kind >= Effect::Kind::kLoads && depth != kOfItsThread) made = 0;
    if (code.opcode() == kReadSpecial)
      made = (code.high >> 8 & 0xff) < kFirstOfBlockIndex ? kOfItsThread : 0;
    for (unsigned i = 0; i < effect.result.count && effect.result.first + i < kZeroRegister; ++i)
      registers_.at(effect.result.first + i) = made;
    return depth;
  }

  // What follows is a subroutine, whose arguments are not followed.
  void forget() { registers_ = uniforms_ = {}; }

  std::array<std::uint32_t, 256> registers_{};
  std::array<std::uint32_t, 256> uniforms_{};
  std::map<std::int32_t, std::uint32_t> first_depths_;
};

}  // namespace bwprobe::probe
