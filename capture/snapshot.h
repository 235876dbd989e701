#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "capture/device.h"

// One launch, with all that it takes to run it again. docs/file-formats.md specifies the file.

namespace bwprobe {

// The numbers are part of the file format.
enum class RegionUse : std::uint8_t {
  kRead,
  kWritten,
  kUpdated,  // Some byte is read and then written, so a second launch would see other input.
};

// A stretch of memory, at its address in the program.
struct Region {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  RegionUse use = RegionUse::kRead;
  bool on_host = false;
  std::string variable;  // Mangled, if it is one of the module's constants or globals.
  BWPROBE_FIELDS(address, size, use, on_host, variable)

  [[nodiscard]] std::uint64_t end() const { return address + size; }
};

struct AddressRange {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  BWPROBE_FIELDS(address, size)

  [[nodiscard]] std::uint64_t end() const { return address + size; }
};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  std::uint32_t shared_bytes = 0;  // The dynamic ones.
  BWPROBE_FIELDS(grid, block, shared_bytes)

  bool operator==(const LaunchShape&) const = default;
};

struct SavedLaunch {
  Device device;
  std::string kernel;  // Mangled.
  std::string cubin;
  LaunchShape shape;
  std::vector<std::string> parameters;
  std::vector<Region> regions;  // By address.
  Dim3 cluster{0, 0, 0};        // As the launch gave it, if it did.
  bool is_cooperative = false;
  std::int32_t carveout = -1;  // The percentage of L1 that it prefers as shared memory.
  bool has_atomics = false;
  bool has_unseen_accesses = false;  // Then all that its parameters point to is saved.
  // Those that have a region, by address. A snapshot of 0.2 has none.
  std::vector<AddressRange> allocations;
  // Of a Triton kernel: its parameters as its cache has them, such as "x:*fp16:16", which is a
  // name, a type and perhaps a number that divides the value.
  std::vector<std::string> triton_parameters;
  BWPROBE_FIELDS(device, kernel, cubin, shape, parameters, regions, cluster, is_cooperative,
                 carveout, has_atomics, has_unseen_accesses, allocations, triton_parameters)
};

// What the timeline showed of the launch and its like.
struct PlaceInProgram {
  std::vector<std::string> command;
  Location line;  // That launches it.
  std::string library;
  Time time = 1;  // Of one.
  std::uint64_t launches = 1;
  std::uint64_t launches_in_step = 0;
  Time step_time = 0;
  BWPROBE_FIELDS(command, line, library, time, launches, launches_in_step, step_time)
};

struct Snapshot {
  SavedLaunch launch;
  PlaceInProgram program;
  BWPROBE_FIELDS(launch, program)
};

inline constexpr std::uint64_t kSnapshotPieceBytes = std::uint64_t{4} << 20;

// A part of a region's contents, before the launch or after it.
struct Piece {
  std::size_t region;
  std::uint64_t offset;
  std::uint64_t size;
  bool is_after;
};

// In the order in which they are stored.
inline std::vector<Piece> pieces_of(const std::vector<Region>& regions) {
  std::vector<Piece> pieces;
  for (std::size_t i = 0; i < regions.size(); ++i) {
    for (std::uint64_t at = 0; at < regions[i].size; at += kSnapshotPieceBytes) {
      const std::uint64_t size = std::min(kSnapshotPieceBytes, regions[i].size - at);
      pieces.push_back({i, at, size, false});
      if (regions[i].use != RegionUse::kRead) pieces.push_back({i, at, size, true});
    }
  }
  return pieces;
}

inline std::uint64_t stored_bytes(const std::vector<Region>& regions) {
  std::uint64_t bytes = 0;
  for (const Region& region : regions)
    bytes += (region.use == RegionUse::kRead ? 1 : 2) * region.size;
  return bytes;
}

}  // namespace bwprobe
