#pragma once

#include <ostream>
#include <vector>

#include "capture/snapshot.h"
#include "probe/cuda/device_memory.h"
#include "probe/snapshot/watch.h"

namespace bwprobe::probe {

// One of the program's allocations, or a variable of the kernel's module.
struct Buffer {
  Region region;
  bool is_pointed_to = false;  // By a parameter.
};

// Finds the memory that one launch touches, and what it held before.
class Watcher {
 public:
  // The buffers are in order, and do not overlap. With `sees_all` false, the launch is taken to
  // read and write all that it is pointed to.
  Watcher(std::vector<Buffer> buffers, bool sees_all);

  // For the patch.
  [[nodiscard]] void* argument() const { return watch_.as<void>(); }

  // These are for after the launch, in this order.
  [[nodiscard]] bool saw_atomics() const;
  std::vector<Region> regions();
  [[nodiscard]] std::vector<AddressRange> allocations() const;
  // Writes the regions' pieces, and notes which regions are updated.
  void write_contents(std::vector<Region>& regions, std::ostream& to) const;

 private:
  [[nodiscard]] bool is_assumed_written(const Buffer& buffer) const {
    return !sees_all_ && buffer.is_pointed_to;
  }

  std::vector<Buffer> buffers_;
  bool sees_all_;
  std::vector<Watched> watched_;
  std::uint64_t pages_;
  DeviceMemory table_;
  DeviceMemory page_flags_;
  DeviceMemory read_;
  DeviceMemory written_;
  DeviceMemory old_;
  DeviceMemory watch_;
  std::vector<std::size_t> buffer_of_region_;
};

}  // namespace bwprobe::probe
