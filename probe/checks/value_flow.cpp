#include "probe/checks/value_flow.h"

#include "probe/cuda/effect.h"
#include "probe/cuda/outline.h"

namespace bwprobe::replay {
namespace {

using probe::Effect;
using probe::kZeroRegister;
using probe::MachineInstruction;
using probe::Registers;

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
