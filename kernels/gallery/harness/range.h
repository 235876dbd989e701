#pragma once

#include <cstdint>
#include <string>

namespace bwprobe::gallery {

enum class Phase { kSetUp, kWarmUp, kMeasurement, kCheck };

// A coloured NVTX range in the "bwprobe" domain, open for the object's lifetime.
class Range {
 public:
  Range(const std::string& name, std::uint32_t argb);
  explicit Range(Phase phase);
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range();
};

}  // namespace bwprobe::gallery
