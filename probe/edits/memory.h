#pragma once

#include <map>

#include "capture/snapshot_file.h"
#include "probe/cuda/device_memory.h"
#include "probe/cuda/spans.h"

namespace bwprobe::replay {

using probe::Span;

// What mapped memory holds where nothing was saved. As a float it is huge, so an edit that reads it
// shows.
inline constexpr unsigned char kFiller = 0xfe;

// One of the saved variables, in one loaded module.
struct Variable {
  CUdeviceptr address = 0;
  std::uint64_t size = 0;
  bool is_own =
      false;  // The program never set it, so it is a part of the code and not of the data.
};
using Variables = std::map<std::size_t, Variable>;  // By their regions.

// The launch's memory on the GPU, with a copy of it as it was before, and perhaps one for what it
// should be after. A byte has the same offset in each copy, and that offset is aligned as it is.
class Memory {
 public:
  enum class Copies : bool { kBefore, kBeforeAndAfter };

  // The spans have been mapped.
  Memory(const SnapshotReader& file, const std::vector<Span>& mapped, Copies copies);

  static std::uint64_t bytes_of_a_copy(const std::vector<Region>& regions);

  [[nodiscard]] std::uint64_t offset_of(std::size_t region) const { return offsets_[region]; }
  [[nodiscard]] CUdeviceptr after() const { return after_.at(); }
  // What is mapped, and not saved.
  [[nodiscard]] const std::vector<AddressRange>& gaps() const { return gaps_; }
  [[nodiscard]] std::string contents_before(std::size_t region) const;

  enum class Part : bool { kUpdated, kAll };
  // These two queue their copies.
  void restore(Part part, const Variables& variables) const;
  void keep_as_after(const Variables& variables) const;

 private:
  void load(const SnapshotReader& file, Copies copies) const;
  // 0 for a variable that the module lacks, or has as its own.
  [[nodiscard]] CUdeviceptr live(std::size_t region, const Variables& variables) const;

  const std::vector<Region>& regions_;
  probe::DeviceMemory before_;
  probe::DeviceMemory after_;
  std::vector<std::uint64_t> offsets_;
  std::vector<AddressRange> gaps_;
};

}  // namespace bwprobe::replay
