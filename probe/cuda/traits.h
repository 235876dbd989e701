#pragma once

#include "capture/replay.h"

// What a kernel's machine code tells of four bytes that it loads or stores.

namespace bwprobe {

using Traits = std::uint8_t;

// It is used as that, or was made as that.
inline constexpr Traits kAsF16 = 1;
inline constexpr Traits kAsBf16 = 2;
inline constexpr Traits kAsF32 = 4;
inline constexpr Traits kAsF64 = 8;
inline constexpr Traits kAsFloat = kAsF16 | kAsBf16 | kAsF32 | kAsF64;
// Only of what is stored, since library functions take floats apart as integers.
inline constexpr Traits kMadeAsInteger = 16;
// Only of what is loaded: it goes into an address, or into a comparison of integers.
inline constexpr Traits kSteers = 32;
inline constexpr Traits kIsCompared = 64;

BWPROBE_ANYWHERE NumberType type_of(Traits traits, NumberType declared,
                                    SavedBuffer::TypedBy typed_by) {
  using TypedBy = SavedBuffer::TypedBy;
  if (typed_by == TypedBy::kUser || (typed_by == TypedBy::kSignature && !is_float(declared)))
    return declared;
  const Traits floats = traits & kAsFloat;
  // A parameter's memory may go on into another array, which a stored pointer leads to.
  if (floats == 0 && is_float(declared) && (traits & (kMadeAsInteger | kSteers)) != 0)
    return NumberType::kInteger;
  if (typed_by == TypedBy::kSignature || (typed_by == TypedBy::kHint && floats == 0))
    return declared;
  if (floats == 0) return traits == 0 ? NumberType::kBits : NumberType::kInteger;
  switch (traits & (kAsFloat | kMadeAsInteger)) {
    case kAsF16:
      return NumberType::kF16;
    case kAsBf16:
      return NumberType::kBf16;
    case kAsF32:
      return NumberType::kF32;
    case kAsF64:
      return NumberType::kF64;
    default:
      return (traits & kSteers) != 0 ? NumberType::kInteger : NumberType::kBits;
  }
}

}  // namespace bwprobe
