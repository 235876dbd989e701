#pragma once

#include <vector>

#include "capture/basics.h"

// A kernel's machine code without its operands: enough to say what each instruction waits for, and
// too little to run it or to tell what it computes. The enumerations' numbers are part of the file
// format.

namespace bwprobe {

enum class CodeKind : std::uint8_t {
  kFloatToDouble = 1,
  kDoubleToFloat = 2,
  kIntegerDivision = 3,  // One for each, of many instructions. In an outline, by a given value.
  kSpecialFunction = 4,  // Any instruction of that pipeline, as are three of each division's.
  kIndexedConstant = 5,
  kUnseenAccess = 6,  // By a texture, a surface or a tensor map, which no patch sees.
  kBulkCopy = 7,
};
inline constexpr CodeKind kLastCodeKind = CodeKind::kBulkCopy;

enum class OpKind : std::uint8_t {
  kInteger,  // With moves, and all that has no kind of its own.
  kFloat,
  kDouble,
  kSpecialFunction,
  kTensor,
  kBranch,
  kCall,
  kReturn,
  kExit,
  kLoad,  // Global or generic, as are the next three.
  kStore,
  kAtomic,
  kCompareAndSwap,
  kAsyncCopy,
  kTexture,
  kLocalLoad,
  kLocalStore,
  kSharedLoad,
  kSharedStore,
  kSharedAtomic,
  kSharedCompareAndSwap,
  kShuffle,
  kConstantLoad,
  kBarrier,
  kArrival,  // At a barrier in shared memory.
  kFence,
  kSleep,
};
inline constexpr OpKind kLastOpKind = OpKind::kSleep;

// What a round of a loop takes over from the last one, in registers. Up to kRecurrence, each kind
// binds the rounds closer than the one before, and a loop has the closest of its values' kinds.
enum class Carried : std::uint8_t {
  kUnknown,
  kCounters,      // Or nothing.
  kTotal,         // A sum, an extreme or the like, whose terms could come in any order.
  kSequence,      // Integers that follow from their last values alone, such as a generator's.
  kRunningTotal,  // A total that is stored as it grows, or that says where to store.
  kRecurrence,
  kUnfollowed,  // The loop calls a function, or has too many paths.
};
inline constexpr Carried kLastCarried = Carried::kUnfollowed;

// One instruction. Its index is its offset over kOpBytes.
struct Op {
  OpKind kind{};
  // Masks of the six scoreboards: those that it holds until its result has come, those that it
  // holds until its operands are read, and those that must be free before it issues.
  std::uint8_t result_holds = 0;
  std::uint8_t operands_hold = 0;
  std::uint8_t waits_for = 0;
  bool is_conditional = false;
  bool is_read_only = false;  // A load that the compiler knows no store to affect.
  std::int32_t jump = 0;      // From it to a branch's or a call's target; 0 if unknown.
  // From it to the latest load whose value went into its address; 0 if none did.
  std::int32_t address_source = 0;
  CodeKind note{};    // 0 for none.
  Carried carried{};  // Of the branch that ends a loop.
  BWPROBE_FIELDS(kind, result_holds, operands_hold, waits_for, is_conditional, is_read_only, jump,
                 address_source, note, carried)
};
inline constexpr std::uint64_t kOpBytes = 16;
// Longer code has no outline.
inline constexpr std::size_t kMostOps = 1 << 16;

// Where the instructions from one on come from.
struct CodePlace {
  std::uint32_t first_op = 0;
  // The innermost line that is the program's own or, failing that, the innermost. Its function is
  // that of a library which the line calls, if the code is that function's.
  Location location;
  Location caller;  // Where the program's own function with that line was inlined.
  BWPROBE_FIELDS(first_op, location, caller)
};

// Why a warp did not issue an instruction. These are CUPTI's reasons.
enum class Stall : std::uint8_t {
  kOther,
  kSelected,  // It did.
  kNotSelected,
  kWait,
  kMathThrottle,
  kLongScoreboard,
  kShortScoreboard,
  kLgThrottle,
  kMioThrottle,
  kTexThrottle,
  kDrain,
  kBarrier,
  kMembar,
  kSleeping,
  kBranchResolving,
  kNoInstruction,
  kConstantMiss,
  kDispatch,
  kWarpgroup,
};
inline constexpr Stall kLastStall = Stall::kWarpgroup;

struct StallCount {
  std::uint32_t op = 0;
  Stall stall{};
  std::uint64_t samples = 0;
  BWPROBE_FIELDS(op, stall, samples)
};

}  // namespace bwprobe
