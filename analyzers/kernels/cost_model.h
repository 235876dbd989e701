#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

#include "analyzers/account.h"

// What each part of the GPU needs for one launch as it is written. No launch is faster than the
// greatest of these times, so they say what limits it, and how far a fix can go.

namespace bwprobe {

struct KernelProfile;

enum class Resource : std::uint8_t {
  kDram,
  kPcie,
  kL2,
  kL1,  // With shared memory, which is the same hardware.
  kTexture,
  kConstant,
  kAtomics,
  kIssue,
  kInteger,
  kFloat,
  kDouble,
  kSpecialFunction,
  kTensor,
  kBlockStarts,
  // These two are what is left when no unit is busy. They have no time of their own.
  kSlowestSm,
  kLatency,
};

// The words complete "bound by ...".
Names names_of(Resource resource);

class Resources {
 public:
  constexpr Resources() = default;
  constexpr Resources(std::initializer_list<Resource> all) {
    for (const Resource one : all) bits_ |= 1U << static_cast<unsigned>(one);
  }
  [[nodiscard]] constexpr bool has(Resource one) const {
    return (bits_ >> static_cast<unsigned>(one) & 1) != 0;
  }
  bool operator==(const Resources&) const = default;
  constexpr Resources operator|(Resources more) const {
    more.bits_ |= bits_;
    return more;
  }
  constexpr Resources operator&(Resources other) const {
    other.bits_ &= bits_;
    return other;
  }
  constexpr Resources operator~() const {
    Resources others;
    others.bits_ = ~bits_;
    return others;
  }

 private:
  std::uint32_t bits_ = 0;
};

inline constexpr Resources kMemoryPath = {Resource::kDram, Resource::kL2, Resource::kL1};
// What indexing, looping and moving data keep busy, whatever the kernel computes.
inline constexpr Resources kBookkeeping = {Resource::kIssue, Resource::kInteger};
inline constexpr Resources kPipelines = {Resource::kInteger, Resource::kFloat, Resource::kDouble,
                                         Resource::kSpecialFunction, Resource::kTensor};
inline constexpr Resources kArithmetic = kBookkeeping | kPipelines;
inline constexpr Resources kWithMeasuredRate = {Resource::kDram, Resource::kPcie,
                                                Resource::kBlockStarts};

class CostModel {
 public:
  CostModel() = default;
  explicit CostModel(const KernelProfile& kernel);

  // Nanoseconds; 0 where no view tells.
  [[nodiscard]] double operator[](Resource resource) const {
    return times_[static_cast<std::size_t>(resource)];
  }
  [[nodiscard]] Resource busiest(Resources among = ~Resources()) const;
  [[nodiscard]] Resource limit() const { return limit_; }
  [[nodiscard]] double most_of(Resources resources) const;

 private:
  void raise(Resource resource, double time);

  std::array<double, static_cast<std::size_t>(Resource::kSlowestSm)> times_{};
  Resource limit_ = Resource::kLatency;
};

}  // namespace bwprobe
