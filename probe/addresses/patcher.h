#pragma once

#include "probe/addresses/sample_buffer.h"
#include "probe/addresses/sanitizer.h"

namespace bwprobe::probe {

// Each sees more than the one before, and takes longer. Only the last sees shared and local memory.
enum class Patch : std::uint8_t { kNone, kFollowing, kSamplingGlobal, kSamplingAll };

// Runs launches with our patch in their modules, and turns what it wrote into samples.
class Patcher {
 public:
  explicit Patcher(replayer::Player& player);

  // Patching takes milliseconds, so a module keeps its patch until a launch needs another.
  void run(const replayer::Due& due, Patch patch, std::uint32_t sm_count);

  // These are of the latest launch that had a patch.
  AddressSample sample(const replayer::Due& due, const Pick& pick);
  // Nothing is left of the launch after this, and the result holds until the next call.
  const TouchedSectors& take_sectors();

  [[nodiscard]] bool sees_bulk_copies() const { return sees_bulk_copies_; }

 private:
  replayer::Player& player_;
  DeviceMemory buffer_{sizeof(SampleBuffer)};
  SampleBuffer* copy_ = nullptr;
  CUfunction collect_ = nullptr;
  TouchedSectors* touched_ = nullptr;
  bool has_sectors_ = true;
  std::map<CUmodule, Patch> patches_;
  bool sees_bulk_copies_ = false;
};

}  // namespace bwprobe::probe
