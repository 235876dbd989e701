#pragma once

#include <algorithm>

#include "probe/cuda/traits.h"

// Data on which an edit is checked, beside the saved. It must tell kernels apart, and leave indices
// leading where they did.

namespace bwprobe::replay {

// Of the values of one type in one buffer that the original reads.
struct Survey {
  std::uint64_t read = 0;
  Traits traits = 0;
  bool is_uniform = true;
  double lowest = 0;  // Of the finite ones, as are the next two.
  double highest = 0;
  double magnitude = 1;  // A typical one's, as a power of two.
};

struct Variation {
  enum class Way : std::uint8_t {
    kKeep,
    kBetween,
    kSteps,       // Few values, from minus `high` to `high`.
    kMagnitudes,  // Of both signs, around `high`.
    kAnyBits,
    kLastBits,  // Whatever the type is, it stays near its value.
  };
  Way way = Way::kKeep;
  double low = 0;
  double high = 0;
};

inline Variation variation_of_floats(const Survey& survey, NumberType type, Data data) {
  using enum Variation::Way;
  const double reach = 2 * survey.magnitude;
  const bool steers = (survey.traits & kSteers) != 0;
  if (!steers && data == Data::kSigned) return {kSteps, 0, reach};
  // Enough to overflow an exponential, if the type has the range.
  if (!steers && data == Data::kWide)
    return {kMagnitudes, 0, type == NumberType::kF16 ? reach : std::max(reach, 1.0)};
  if (survey.lowest < survey.highest) {
    // Without outliers, such as a sentinel that is the largest float.
    const double low = std::max(survey.lowest, -2 * reach);
    const double high = std::min(survey.highest, 2 * reach);
    return low < high ? Variation{kBetween, low, high}
                      : Variation{kBetween, survey.lowest, survey.highest};
  }
  return {kBetween, 0, survey.lowest == 0 ? 1 : survey.lowest};
}

inline Variation variation_of_integers(const Survey& survey, NumberType type, Data data) {
  using enum Variation::Way;
  constexpr double kLargestExact = 0x1p53;
  const bool decides = (survey.traits & (kSteers | kIsCompared)) != 0;
  if (decides && survey.read == 1) return {};
  if (type == NumberType::kInteger) return {survey.is_uniform ? kLastBits : kKeep};
  const bool is_flag = bytes_of(type) == 1 && survey.lowest >= 0 && survey.highest <= 1;

  if (data == Data::kWide && !decides && !is_flag) return {kAnyBits};
  if (std::max(-survey.lowest, survey.highest) >= kLargestExact)
    return {decides ? kKeep : kLastBits};
  if (survey.is_uniform) {
    const double value = survey.lowest;
    return value > 0 ? Variation{kBetween, std::max(value - 3, 0.0), value}
                     : Variation{kBetween, value, value + (is_flag ? 1 : 3)};
  }
  return (survey.traits & kSteers) != 0 ? Variation{}
                                        : Variation{kBetween, survey.lowest, survey.highest};
}

inline Variation variation_of(const Survey& survey, NumberType type, Data data, Variety variety) {
  const bool is_plain_float = is_float(type) && (survey.traits & kSteers) == 0;
  if (data == Data::kSaved || survey.read == 0 || variety == Variety::kNone ||
      (variety == Variety::kPlainFloats && !is_plain_float))
    return {};
  if (type == NumberType::kBits) return {Variation::Way::kLastBits};
  return is_float(type) ? variation_of_floats(survey, type, data)
                        : variation_of_integers(survey, type, data);
}

BWPROBE_ANYWHERE std::uint64_t scrambled(std::uint64_t key) {
  key = (key ^ key >> 31) * 0x9e3779b97f4a7c15;
  key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9;
  return key ^ key >> 32;
}

// `place` is the value's offset in its buffer.
BWPROBE_ANYWHERE std::uint64_t varied(const Variation& variation, NumberType type,
                                      std::uint64_t bits, std::uint64_t place, std::uint64_t seed) {
  using Way = Variation::Way;
  const std::uint64_t random = scrambled(scrambled(seed) + place);
  const double share = static_cast<double>(random >> 11) * 0x1p-53;
  const double span = variation.high - variation.low;
  switch (variation.way) {
    case Way::kKeep:
      return bits;
    case Way::kBetween:
      return bits_of(type,
                     variation.low + (is_float(type) ? share * span : floor(share * (span + 1))));
    case Way::kSteps:
      return bits_of(type, (floor(share * 65) - 32) / 32 * variation.high);
    case Way::kMagnitudes:
      return bits_of(type,
                     ldexp(variation.high * (share - 0.5), static_cast<int>(random % 17) - 8));
    case Way::kAnyBits:
      return random;
    case Way::kLastBits:
      // These are in the mantissa of a float of any width. A small integer stays small, and the
      // upper half of a wide one stays 0.
      if (bits > 0xffff) return bits ^ (random & 0x70007);
      return type == NumberType::kInteger && place % 8 != 0 ? bits : bits ^ (random & 3);
  }
  return bits;
}

}  // namespace bwprobe::replay
