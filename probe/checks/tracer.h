#pragma once

#include <optional>

#include "probe/checks/trace.h"
#include "probe/edits/stage.h"

namespace bwprobe::replay {

// What a traced launch did, apart from its bits in the bitmaps.
struct Traced {
  bool sees_all = true;  // Otherwise it also has accesses by tensor maps.
  Missteps stray;
  Missteps outside;
  Missteps outside_shared;
  std::optional<Location> race_in_warp;
  std::optional<Location> race_between_warps;
  bool has_other_sync = false;
};

// A bit for each byte of a copy of the memory, and a byte of traits for each four.
struct Marks {
  const std::uint8_t* read;  // By the original, as are the next two.
  const std::uint8_t* written;
  const std::uint8_t* traits;
  const std::uint8_t* read_by_edit;
  const std::uint8_t* written_by_edit;
};

// Launches kernels with the patch.
class Tracer {
 public:
  static constexpr double kCopiesOfShadows = 4.0 / 8 + 1.0 / 4;

  explicit Tracer(const Stage& stage);

  // An edit's marks take the place of the last edit's. Throws LaunchFailure.
  Traced run(const Kernel& kernel, Time limit) const;
  [[nodiscard]] Marks marks() const;

 private:
  [[nodiscard]] std::vector<Place> places_of(const Kernel& kernel) const;

  const Stage& stage_;
  std::uint64_t bitmap_bytes_;
  probe::DeviceMemory original_;
  probe::DeviceMemory edit_;
  std::vector<Place> places_;  // Without the variables.
};

}  // namespace bwprobe::replay
