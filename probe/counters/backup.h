#pragma once

#include <optional>

#include "probe/replayer/player.h"

namespace bwprobe::probe {

// A copy, on the GPU, of all that a launch can change.
class Backup {
 public:
  // False if there is no room.
  bool save(const replayer::Memory& memory, const replayer::LoadedKernel& kernel);
  void restore() { equalize(false); }
  // Its memory is kept for the next save, unless these bytes would then be missing.
  void make_room_for(std::uint64_t bytes);

 private:
  void equalize(bool saves);

  CUfunction function_ = nullptr;
  std::optional<DeviceMemory> bytes_;
  std::uint64_t capacity_ = 0;
  std::optional<DeviceMemory> stretches_;
  unsigned count_ = 0;
};

// Whether CUPTI can make a copy of its own. What does not fit on the GPU, it puts on the host and
// then on disk, for minutes.
bool has_room_for_cuptis_backup();

}  // namespace bwprobe::probe
