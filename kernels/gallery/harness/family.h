#pragma once

#include <string_view>
#include <vector>

#include "kernels/gallery/harness/run.h"

namespace bwprobe::gallery {

// What bwprobe should say about a variant.
struct Expectation {
  std::string_view finding{};  // A finding id; empty for a correct variant.
  bool is_final_fix = false;
};

inline constexpr Expectation kCorrect{};
inline constexpr Expectation kFinalFix{.is_final_fix = true};
constexpr Expectation finding(std::string_view id) { return {.finding = id}; }

struct Variant {
  std::string_view name;
  void (*execute)(const Run&);
  Expectation expectation;
  std::string_view description;
  std::vector<Size> sizes{};  // Empty for all the sizes of its family.
};

struct Family {
  std::string_view name;
  std::vector<Size> sizes;
  std::vector<Variant> variants;
};

}  // namespace bwprobe::gallery
