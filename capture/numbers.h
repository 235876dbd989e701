#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "capture/anywhere.h"

// Values of any type, given as their bits.

namespace bwprobe {

// The first two are read four bytes at a time: values of no known type, and integers of no known
// width.
enum class NumberType : std::uint8_t {
  kBits,
  kInteger,
  kF16,
  kBf16,
  kF32,
  kF64,
  kI8,
  kU8,
  kI16,
  kU16,
  kI32,
  kU32,
  kI64,
  kU64
};
inline constexpr unsigned kNumberTypes = 14;

constexpr const char* name_of(NumberType type) {
  constexpr const char* kNames[] = {"bits", "integer", "f16", "bf16", "f32", "f64", "i8",
                                    "u8",   "i16",     "u16", "i32",  "u32", "i64", "u64"};
  return kNames[static_cast<unsigned>(type)];
}

BWPROBE_ANYWHERE bool is_float(NumberType type) {
  return type >= NumberType::kF16 && type <= NumberType::kF64;
}

BWPROBE_ANYWHERE unsigned bytes_of(NumberType type) {
  if (type >= NumberType::kI8)
    return 1U << (static_cast<unsigned>(type) - static_cast<unsigned>(NumberType::kI8)) / 2;
  return type == NumberType::kF64                                ? 8
         : type == NumberType::kF16 || type == NumberType::kBf16 ? 2
                                                                 : 4;
}

BWPROBE_ANYWHERE double value_of(NumberType type, std::uint64_t bits) {
  if (!is_float(type)) {
    const unsigned spare = 64 - 8 * bytes_of(type);
    const bool is_signed = type == NumberType::kInteger || type == NumberType::kI8 ||
                           type == NumberType::kI16 || type == NumberType::kI32 ||
                           type == NumberType::kI64;
    return is_signed ? static_cast<double>(static_cast<std::int64_t>(bits << spare) >> spare)
                     : static_cast<double>(bits);
  }
  if (type == NumberType::kF64) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
  }
  auto single = static_cast<std::uint32_t>(type == NumberType::kBf16 ? bits << 16 : bits);
  double scale = 1;
  if (type == NumberType::kF16) {
    const bool is_finite = (single & 0x7c00) != 0x7c00;
    single = (single & 0x8000) << 16 | (single & 0x7fff) << 13 | (is_finite ? 0 : 0x7f800000);
    scale = 0x1p112;
  }
  float value = 0;
  memcpy(&value, &single, sizeof value);
  return scale * value;
}

// Of a value that is near it and finite. An integer's come with its sign in the bits beyond it.
BWPROBE_ANYWHERE std::uint64_t bits_of(NumberType type, double value) {
  if (!is_float(type)) return static_cast<std::uint64_t>(static_cast<std::int64_t>(value));
  if (type == NumberType::kF64) {
    std::uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
  }
  const bool is_half = type == NumberType::kF16;
  const double largest = is_half ? 65504 : 0x1.fep127;
  const auto single =
      static_cast<float>(fmin(fmax(value, -largest), largest) * (is_half ? 0x1p-112 : 1));
  std::uint32_t bits = 0;
  memcpy(&bits, &single, sizeof bits);
  return is_half                     ? (bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff)
         : type == NumberType::kBf16 ? bits >> 16
                                     : bits;
}

// As a share of the larger, or of `size` if that is larger still. Infinite unless both are numbers.
BWPROBE_ANYWHERE double relative_error(double a, double b, double size = 0) {
  if (a == b) return 0;
  return std::isfinite(a) && std::isfinite(b) ? fabs(a - b) / fmax(fmax(fabs(a), fabs(b)), size)
                                              : INFINITY;
}

}  // namespace bwprobe
