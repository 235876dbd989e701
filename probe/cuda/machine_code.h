#pragma once

#include "probe/cuda/linked_code.h"

// What can be read from a function's instructions. The bits that we read are the same from sm_75 to
// sm_120, which a test checks on both. Counters say how busy a unit is, and only the code says why,
// and on which line.

namespace bwprobe::probe {

inline constexpr unsigned kZeroRegister = 0xff;

struct MachineInstruction {
  std::uint64_t low;
  std::uint64_t high;

  // Without the bits that say where the operands come from.
  [[nodiscard]] std::uint64_t opcode() const { return low & 0x1ff; }

  // LD or LDG as .STRONG.SYS, which sm_75 encodes in the second way.
  [[nodiscard]] bool loads_for_whole_system() const {
    const std::uint64_t scope = high >> 13 & 0xf;
    return (opcode() == 0x180 || opcode() == 0x181) && (scope == 0xa || scope == 0xb);
  }
  [[nodiscard]] bool uses_texture() const {
    // TEX, TLD4, TLD and TXD, each in its two forms; then SULD and SUST.
    constexpr auto kOpcodes = std::to_array<std::uint64_t>(
        {0x160, 0x161, 0x163, 0x164, 0x166, 0x167, 0x16c, 0x16d, 0x199, 0x19d});
    return std::ranges::count(kOpcodes, opcode()) > 0;
  }
};

template <class Visit>
void for_each_instruction(std::string_view cubin, const std::string& function, Visit visit) {
  MachineInstruction instruction{};
  for (const auto& [name, offset, code] : linked_functions(cubin, function)) {
    for (std::size_t at = 0; at < code.size(); at += sizeof instruction) {
      std::memcpy(&instruction, code.data() + at, sizeof instruction);
      visit(offset + at, instruction);
    }
  }
}

inline bool has_instruction(std::string_view cubin, const std::string& function,
                            bool (MachineInstruction::*is_wanted)() const) {
  bool is_found = false;
  for_each_instruction(cubin, function, [&](std::uint64_t, const MachineInstruction& code) {
    is_found = is_found || (code.*is_wanted)();
  });
  return is_found;
}

// Its LDL and STL instructions.
inline std::vector<Instruction> local_instructions(std::string_view cubin,
                                                   const std::string& function) {
  constexpr std::uint64_t kLoadLocal = 0x183;
  constexpr std::uint64_t kStoreLocal = 0x187;
  constexpr std::array<std::uint32_t, 8> kWidths = {1, 1, 2, 2, 4, 8, 16, 16};
  std::vector<Instruction> found;
  for_each_instruction(cubin, function, [&](std::uint64_t offset, const MachineInstruction& code) {
    if (code.opcode() != kLoadLocal && code.opcode() != kStoreLocal) return;
    found.push_back({offset, Space::kLocal,
                     code.opcode() == kLoadLocal ? Operation::kLoad : Operation::kStore,
                     kWidths[code.high >> 9 & 7]});
  });
  return found;
}

// By offset. An instruction may be of two kinds.
inline std::vector<std::pair<std::uint64_t, CodeKind>> notable_instructions(
    std::string_view cubin, const std::string& function) {
  constexpr std::uint64_t kRoundUp = 2;
  constexpr std::uint64_t kFloat = 2;
  constexpr std::uint64_t kDouble = 3;
  std::vector<std::pair<std::uint64_t, CodeKind>> found;
  for_each_instruction(cubin, function, [&](std::uint64_t offset, const MachineInstruction& code) {
    const auto add = [&](CodeKind kind) { found.emplace_back(offset, kind); };
    const std::pair from_to(code.high >> 20 & 3, code.high >> 11 & 3);
    switch (code.opcode()) {
      case 0x110:  // F2F, with a double
        if (from_to == std::pair(kFloat, kDouble)) add(CodeKind::kFloatToDouble);
        if (from_to == std::pair(kDouble, kFloat)) add(CodeKind::kDoubleToFloat);
        return;
      case 0x106:  // I2F
      case 0x112:  // I2F, of 64 bits
      case 0x05a:  // UI2F
        // There is no instruction to divide. The compiler's sequence begins by rounding the divisor
        // up, which other code hardly ever does.
        if ((code.high >> 14 & 3) == kRoundUp) add(CodeKind::kIntegerDivision);
        return add(CodeKind::kSpecialFunction);
      case 0x105:  // F2I
      case 0x111:  // F2I, of 64 bits
      case 0x108:  // MUFU
        return add(CodeKind::kSpecialFunction);
      case 0x182:  // LDC
        if ((code.low >> 24 & 0xff) != kZeroRegister) add(CodeKind::kIndexedConstant);
        return;
      case 0x1b4:  // UTMALDG
      case 0x1b5:  // UTMASTG
      case 0x1b6:  // UTMAREDG
        return add(CodeKind::kUnseenAccess);
      case 0x1ba:  // UBLKCP
      case 0x1bb:  // UBLKRED
        return add(CodeKind::kBulkCopy);
      default:
        if (code.uses_texture()) add(CodeKind::kUnseenAccess);
        return;
    }
  });
  return found;
}

}  // namespace bwprobe::probe
