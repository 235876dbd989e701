// A capture holds this outline, and the analyzers lead stalls back through it. So the method can
// improve without recording again.

#include "probe/cuda/outline.h"

#include <set>

#include "probe/cuda/divisor_flow.h"
#include "probe/cuda/loop_state.h"

namespace bwprobe::probe {
namespace {

using Opcodes = std::initializer_list<std::uint64_t>;

bool is_one_of(const MachineInstruction& code, Opcodes opcodes) {
  return std::ranges::count(opcodes, code.opcode()) > 0;
}

OpKind kind_of(const MachineInstruction& code, std::uint32_t generation) {
  using enum OpKind;
  static const auto kinds = [] {
    std::array<OpKind, 0x200> all{};
    const auto set = [&](OpKind kind, Opcodes opcodes) {
      for (const std::uint64_t opcode : opcodes) all.at(opcode) = kind;
    };
    set(kFloat, {0x8, 0x9, 0xa, 0xb, 0x20, 0x21, 0x22, 0x23, 0x30, 0x31, 0x32, 0x33, 0x34, 0x35,
                 0x3e, 0x40, 0x45, 0x102});
    set(kDouble, {0x28, 0x29, 0x2a, 0x2b});
    set(kSpecialFunction,
        {0x100, 0x101, 0x104, 0x105, 0x106, 0x107, 0x108, 0x109, 0x110, 0x111, 0x112, 0x113});
    set(kTensor, {0x37, 0x3c, 0x3d, 0x3f, 0x1c5, 0x1f0, 0x1f1, 0x1f2, 0x1f3});
    set(kBranch, {0x147, 0x149});
    set(kCall, {0x143, 0x144});
    set(kReturn, {0x150});
    set(kExit, {0x14d});
    set(kLoad, {0x180, 0x181});
    set(kStore, {0x185, 0x186});
    set(kAtomic, {0x18a, 0x18e, 0x1a2, 0x1a3, 0x1a6, 0x1a8});
    set(kCompareAndSwap, {0x18b, 0x1a9});
    set(kAsyncCopy, {0x1ae, 0x1af, 0x1b4, 0x1b5, 0x1b6, 0x1ba, 0x1bb});
    set(kLocalLoad, {0x183});
    set(kLocalStore, {0x187});
    set(kSharedLoad, {0x3b, 0x184});
    set(kSharedStore, {0x44, 0x188});
    set(kSharedAtomic, {0x18c});
    set(kSharedCompareAndSwap, {0x18d});
    set(kShuffle, {0x189, 0x1a1, 0x1c4});
    set(kConstantLoad, {0x182});
    set(kBarrier, {0x11d});
    set(kArrival, {0x1a7, 0x1b0, 0x1b2});
    set(kFence, {0x18f, 0x192, 0x1ab, 0x1c6});
    set(kSleep, {0x15d});
    return all;
  }();
  constexpr std::uint64_t kIntegerAddSince12 = 0x35;
  if (code.opcode() == kIntegerAddSince12 && generation >= 12) return kInteger;
  return code.uses_texture() ? kTexture : kinds.at(code.opcode());
}

// In instructions, from this one.
std::int32_t jump_of(const MachineInstruction& code, std::uint32_t generation) {
  const bool goes_through_register = (code.low >> 9 & 7) == 1;
  if (!is_one_of(code, {0x144, 0x147}) || goes_through_register) return 0;
  const std::int64_t upper = static_cast<std::int32_t>(code.low >> 32) >> 2;
  const auto lower = static_cast<std::int64_t>(code.low >> 16 & 0xff);
  const std::int64_t words = generation >= 9 ? upper * 256 + lower : upper;
  return static_cast<std::int32_t>(words / 4 + 1);
}

Op op_of(const MachineInstruction& code, std::uint32_t generation) {
  constexpr std::uint64_t kWaitForCopies = 0x11a;
  constexpr std::uint64_t kAlways = 7;
  const auto mask = [](std::uint64_t board) {
    return static_cast<std::uint8_t>(1U << (board & 7) & 0x3f);
  };
  const std::uint64_t scope = code.high >> 13 & 0xf;
  Op op{.kind = kind_of(code, generation),
        .result_holds = mask(code.high >> 46),
        .operands_hold = mask(code.high >> 49),
        .waits_for = static_cast<std::uint8_t>(code.high >> 52 & 0x3f),
        .is_conditional = (code.low >> 12 & 0xf) != kAlways,
        .jump = jump_of(code, generation)};
  if (code.opcode() == kWaitForCopies) op.waits_for |= mask(code.low >> 44);
  // A branch may have a second predicate, or be taken only by a warp that has diverged.
  if (op.kind == OpKind::kBranch)
    op.is_conditional |= (code.high >> 23 & 0xf) != kAlways || (code.low >> 32 & 3) != 0;
  op.is_read_only = op.kind == OpKind::kLoad && (scope == 3 || scope == 4);
  return op;
}

// Follows loaded values through the registers, in the order of the code.
class AddressFlow {
 public:
  void step(const MachineInstruction& code, std::int32_t index, Op& op) {
    using enum OpKind;
    const std::uint64_t result = code.low >> 16 & 0xff;
    guard_ = code.low >> 12 & 0xf;
    const Source first = read(code.low >> 24);
    if (op.kind >= kLoad && op.kind <= kSharedCompareAndSwap) {
      if (first.time > 0) op.address_source = first.load - index;
      if (op.result_holds == 0 || op.kind == kAsyncCopy) return;
      const std::uint64_t width = code.high >> 9 & 7;
      const std::uint64_t count = width < 5 ? 1 : width == 5 ? 2 : 4;
      for (std::uint64_t i = 0; i < count; ++i) write(result + i, {++clock_, index}, op);
    } else if (op.kind == kShuffle) {
      write(result, first, op);
    } else if (op.kind == kConstantLoad || is_one_of(code, {0x3, 0x5, 0x6, 0x119})) {
      write(result, {}, op);
    } else if (op.kind == kSpecialFunction || is_one_of(code, {0x2, 0x13, 0x3e, 0x45})) {
      write(result, latest_of_the_others(code), op);
    } else if (code.opcode() < 0x80 && !is_one_of(code, {0x4, 0xb, 0xc, 0x1c, 0x2a, 0x2f, 0x34})) {
      write(result, std::max(first, latest_of_the_others(code)), op);
    }
  }

 private:
  struct Source {
    std::uint64_t time = 0;  // 0 for none.
    std::int32_t load = 0;
    bool operator<(const Source& other) const { return time < other.time; }
  };

  // A conditional write replaces the value for whatever runs under the same predicate.
  struct Register {
    std::uint64_t guard = 0;
    Source under_guard;
    Source otherwise;
  };

  [[nodiscard]] Source latest_of_the_others(const MachineInstruction& code) const {
    const bool has_second = (code.low >> 9 & 7) == 1;
    const bool has_third = is_one_of(code, {0x10, 0x11, 0x12, 0x16, 0x19, 0x23, 0x24, 0x25, 0x27});
    return std::max(has_second ? read(code.low >> 32) : Source(),
                    has_third ? read(code.high) : Source());
  }
  [[nodiscard]] Source read(std::uint64_t field) const {
    const Register& from = registers_.at(field & 0xff);
    return from.guard == guard_ ? from.under_guard : from.otherwise;
  }
  void write(std::uint64_t to, Source source, const Op& op) {
    if (to >= kZeroRegister) return;
    Register& into = registers_.at(to);
    into = {guard_, source, op.is_conditional ? std::max(into.otherwise, source) : source};
  }

  std::array<Register, 256> registers_{};
  std::uint64_t guard_ = 0;  // The current instruction's predicate.
  std::uint64_t clock_ = 0;
};

}  // namespace

std::vector<Op> outline_of(std::string_view cubin, const std::string& function,
                           std::uint32_t generation) {
  std::vector<MachineInstruction> code;
  std::vector<Op> ops;
  for_each_instruction(cubin, function, [&](std::uint64_t, const MachineInstruction& one) {
    code.push_back(one);
    ops.push_back(op_of(one, generation));
  });
  if (ops.size() > kMostOps) return {};
  for (const auto& [offset, kind] : notable_instructions(cubin, function)) {
    if (kind != CodeKind::kSpecialFunction) ops[offset / kOpBytes].note = kind;
  }
  for (const auto& [from, to] : references_in(cubin, linked_functions(cubin, function))) {
    if (from / kOpBytes < ops.size() && ops[from / kOpBytes].kind == OpKind::kCall)
      ops[from / kOpBytes].jump = static_cast<std::int32_t>(to / kOpBytes - from / kOpBytes);
  }
  // Each loop is walked twice, so that a value from its end reaches its start.
  AddressFlow flow;
  DivisorFlow divisors;
  std::set<std::int32_t> repeated;
  for (std::int32_t at = 0; at < std::ssize(ops); ++at) {
    Op& op = ops[at];
    if (op.jump < -at || op.jump >= std::ssize(ops) - at) op.jump = 0;
    flow.step(code[at], at, op);
    if (divisors.step(code[at], at, op)) op.note = {};
    if (op.kind == OpKind::kBranch && op.is_conditional && op.jump < 0 &&
        repeated.insert(at).second)
      at += op.jump - 1;
  }
  note_what_loops_carry(code, ops);
  return ops;
}

bool may_poll(std::string_view cubin, const std::string& function, std::uint32_t generation) {
  std::set<std::int64_t> loads;
  for_each_instruction(cubin, function, [&](std::uint64_t offset, const MachineInstruction& code) {
    if (code.loads_for_whole_system()) loads.insert(static_cast<std::int64_t>(offset / kOpBytes));
  });
  if (loads.empty()) return false;
  const std::vector<Op> ops = outline_of(cubin, function, generation);
  // A loop may reach one through a call.
  if (ops.empty() || std::ranges::count(ops, OpKind::kCall, &Op::kind) > 0) return true;
  for (std::int64_t at = 0; at < std::ssize(ops); ++at) {
    if (ops[at].jump < 0 && loads.lower_bound(at + ops[at].jump) != loads.lower_bound(at))
      return true;
  }
  return false;
}

}  // namespace bwprobe::probe
