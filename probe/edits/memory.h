#pragma once

#include <map>
#include <optional>

#include "capture/snapshot_file.h"
#include "probe/cuda/device_memory.h"
#include "probe/cuda/spans.h"
#include "probe/edits/differences.h"

namespace bwprobe::replay {

using probe::Span;

// Where one loaded module has the saved variables, by their regions.
using Variables = std::map<std::size_t, CUdeviceptr>;

// The launch's memory on the GPU, with copies of it as it was before and after.
class Memory {
 public:
  // The spans have been mapped.
  Memory(const SnapshotReader& file, const std::vector<Span>& mapped);

  // With its copies.
  static std::uint64_t bytes_needed(const std::vector<Region>& regions,
                                    const std::vector<Span>& mapped);

  [[nodiscard]] std::string contents_before(std::size_t region) const;

  enum class Part : bool { kUpdated, kAll };
  // Queues the copies.
  void restore(Part part, const Variables& variables) const;
  [[nodiscard]] Compared compare(const Variables& variables, const Tolerance& tolerance) const;

 private:
  void load(const SnapshotReader& file) const;

  const std::vector<Region>& regions_;
  std::optional<probe::DeviceMemory> copies_;
  std::vector<Stretch> stretches_;  // The regions', and then those between them.
};

}  // namespace bwprobe::replay
