#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "capture/anywhere.h"

// Floating-point values of any width, given as their bits.

namespace bwprobe {

enum class NumberType : std::uint8_t { kF16, kBf16, kF32, kF64 };

constexpr const char* name_of(NumberType type) {
  return type == NumberType::kF16    ? "f16"
         : type == NumberType::kBf16 ? "bf16"
         : type == NumberType::kF32  ? "f32"
                                     : "f64";
}

BWPROBE_ANYWHERE unsigned bytes_of(NumberType type) {
  return type == NumberType::kF64 ? 8 : type == NumberType::kF32 ? 4 : 2;
}

BWPROBE_ANYWHERE double value_of(NumberType type, std::uint64_t bits) {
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

// As a share of the larger. Infinite unless both are numbers: a NaN may be a negative integer.
BWPROBE_ANYWHERE double relative_error(double a, double b) {
  if (a == b) return 0;
  return std::isfinite(a) && std::isfinite(b) ? fabs(a - b) / fmax(fabs(a), fabs(b)) : INFINITY;
}

BWPROBE_ANYWHERE bool is_within(NumberType type, double relative, double absolute, double a,
                                double b) {
  // Such bits are an integer's, such as an index or a count, which no tolerance is meant for.
  const double least_normal = type == NumberType::kF64 ? 0x1p-1022 : 0x1p-126;
  if (a != b && fabs(a) < least_normal && fabs(b) < least_normal) return false;
  return relative_error(a, b) <= relative || fabs(a - b) <= absolute;
}

}  // namespace bwprobe
