#pragma once

#include <algorithm>
#include <cstring>
#include <ranges>
#include <string>
#include <string_view>

#include "capture/basics.h"

// A journal holds all that it takes to make one process's calls to the GPU again, in order. Code
// and large data are in numbered files beside it. None of it outlives the recording, so the format
// changes freely. Addresses and handles are the program's.

namespace bwprobe::journal {

inline std::string journal_file(const std::string& directory, std::uint32_t pid) {
  return directory + "/journal-" + std::to_string(pid);
}

// Numbers begin at 1. The file is missing if saving it failed.
inline std::string data_file(const std::string& journal, std::uint32_t number) {
  return journal + "." + std::to_string(number);
}

// Beyond those of a capture.
constexpr RecordType record_type(int number) { return static_cast<RecordType>(128 + number); }

struct Cubin {
  static constexpr RecordType kType = record_type(0);
  std::uint32_t id = 0;
  std::uint32_t data = 0;  // 0 once it is unloaded.
  BWPROBE_FIELDS(id, data)
};

// CUPTI shows a cubin without its module's handle, and only some calls tell which is whose.
struct Binding {
  static constexpr RecordType kType = record_type(1);
  std::uint64_t module = 0;
  std::uint32_t cubin = 0;
  BWPROBE_FIELDS(module, cubin)
};

struct Kernel {
  static constexpr RecordType kType = record_type(2);
  std::uint32_t id = 0;
  std::string name;  // Mangled.
  std::uint64_t module = 0;
  std::int32_t carveout = -1;
  Dim3 cluster{0, 0, 0};  // That it requires.
  Location caller;        // In a Python whose frames the timeline cannot read.
  BWPROBE_FIELDS(id, name, module, carveout, cluster, caller)

  std::uint32_t code = 0;  // The file of its cubin, as the reader finds it.
};

struct Variable {
  static constexpr RecordType kType = record_type(3);
  std::string name;
  std::uint64_t module = 0;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  BWPROBE_FIELDS(name, module, address, size)

  std::uint32_t code = 0;  // As in a Kernel.
};

struct Limit {
  static constexpr RecordType kType = record_type(4);
  std::uint32_t which = 0;  // A CUlimit.
  std::uint64_t value = 0;
  BWPROBE_FIELDS(which, value)
};

enum class Memory : std::uint8_t {
  kDevice,
  kMapped,  // By cuMemMap, so that a buffer may lie across several.
  kManaged,
  kPinned,
  kForeign,  // Another process's or another API's.
  kVariable,
  kPageable,
};

struct Allocation {
  static constexpr RecordType kType = record_type(5);
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  Memory memory = Memory::kDevice;
  std::uint32_t device = 0;
  BWPROBE_FIELDS(address, size, memory, device)

  [[nodiscard]] std::uint64_t end() const { return address + size; }
  // Whether it can change through no call that the journal has.
  [[nodiscard]] bool has_other_writers() const {
    return memory == Memory::kManaged || memory == Memory::kPinned || memory == Memory::kForeign;
  }
};

struct Free {
  static constexpr RecordType kType = record_type(6);
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  BWPROBE_FIELDS(address, size)
};

// Where a launch, a copy or a memset comes from.
struct Origin {
  std::uint32_t call = 0;  // Its correlation; 0 if it is no call of the program's.
  std::uint32_t device = 0;
  // With a graph it does not run now, but joins the node at this place in the graph's order.
  std::uint64_t graph = 0;
  std::uint32_t node = 0;
  BWPROBE_FIELDS(call, device, graph, node)
};

struct Launch {
  static constexpr RecordType kType = record_type(7);
  Origin origin;
  std::uint32_t kernel = 0;
  Dim3 grid;
  Dim3 block;
  std::uint32_t shared_bytes = 0;
  std::string parameters;  // At their offsets.
  std::string attributes;  // An array of CUlaunchAttribute.
  BWPROBE_FIELDS(origin, kernel, grid, block, shared_bytes, parameters, attributes)
};

// One end of a copy: in linear memory, or at a corner of an array.
struct Place {
  std::uint64_t address = 0;
  std::uint64_t pitch = 0;
  std::uint64_t rows = 0;  // Of a slice.
  std::uint64_t array = 0;
  Dim3 corner{0, 0, 0};
  BWPROBE_FIELDS(address, pitch, rows, array, corner)
};

struct Copy {
  static constexpr RecordType kType = record_type(8);
  Origin origin;
  Place to;
  Place from;
  std::uint64_t width = 0;  // In bytes.
  std::uint64_t height = 1;
  std::uint64_t depth = 1;
  // Set if it is an input, whose source a replay lacks. Those of a kind come from one line, have
  // one size, and can stand in for each other.
  std::uint32_t kind = 0;
  // An input's data, laid out as its source, is in one of these. A download from a variable has
  // what it read in the first.
  std::string bytes;
  std::uint32_t data = 0;
  bool is_deferred = false;  // Its data is to be in the next Contents that covers its destination.
  BWPROBE_FIELDS(origin, to, from, width, height, depth, kind, bytes, data, is_deferred)

  std::uint64_t offset = 0;  // In `data`, as the reader finds it.

  // From the first byte to the last.
  [[nodiscard]] std::uint64_t span_at(const Place& place) const {
    return width + place.pitch * (height - 1 + place.rows * (depth - 1));
  }
};

// What this memory holds now.
struct Contents {
  static constexpr RecordType kType = record_type(9);
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint32_t data = 0;
  BWPROBE_FIELDS(address, size, data)
};

struct Memset {
  static constexpr RecordType kType = record_type(10);
  Origin origin;
  std::uint64_t address = 0;
  std::uint32_t value = 0;
  std::uint32_t value_bytes = 1;
  std::uint64_t width = 0;  // In values.
  std::uint64_t height = 1;
  std::uint64_t pitch = 0;
  BWPROBE_FIELDS(origin, address, value, value_bytes, width, height, pitch)
};

struct GraphChange {
  static constexpr RecordType kType = record_type(11);
  enum class What : std::uint8_t { kNew, kEmptyNode, kEnableNode, kDisableNode };
  std::uint64_t graph = 0;
  What what = What::kNew;
  std::uint32_t node = 0;
  BWPROBE_FIELDS(graph, what, node)
};

struct GraphAllocation {
  static constexpr RecordType kType = record_type(14);
  Origin origin;
  Allocation allocation;
  BWPROBE_FIELDS(origin, allocation)
};

struct GraphLaunch {
  static constexpr RecordType kType = record_type(12);
  Origin origin;
  BWPROBE_FIELDS(origin)
};

// An array, a texture or a surface.
struct Object {
  static constexpr RecordType kType = record_type(13);
  enum class What : std::uint8_t { kArray, kMipmap, kLevel, kTexture, kSurface };
  What what = What::kArray;
  std::uint64_t handle = 0;
  std::string description;  // The driver's structs, one after another. Empty if it is destroyed.
  BWPROBE_FIELDS(what, handle, description)
};

// Visits whatever could be a pointer, with its offset.
template <class Visit>
void for_each_word(std::string_view bytes, Visit visit) {
  for (std::size_t at = 0; at + sizeof(std::uint64_t) <= bytes.size();
       at += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    visit(word, at);
  }
}

// The entry that holds the address, in a map from the starts of things that have an end().
template <class Map>
auto find_holder(Map& by_start, std::uint64_t address) {
  auto above = by_start.upper_bound(address);
  return above != by_start.begin() && address < std::prev(above)->second.end() ? --above
                                                                               : by_start.end();
}

// The entries of such a map that have a part of this stretch.
template <class Map>
auto overlapping(Map& by_start, std::uint64_t start, std::uint64_t end) {
  struct Entries {  // clang-tidy 14 cannot parse std::ranges::subrange.
    decltype(std::declval<Map&>().begin()) first, last;
    [[nodiscard]] auto begin() const { return first; }
    [[nodiscard]] auto end() const { return last; }
  };
  const auto holder = find_holder(by_start, start);
  return Entries{holder != by_start.end() ? holder : by_start.lower_bound(start),
                 by_start.lower_bound(std::max(end, start + 1))};
}

template <class Map>
void erase_overlapping(Map& by_start, std::uint64_t start, std::uint64_t end) {
  const auto old = overlapping(by_start, start, end);
  by_start.erase(old.begin(), old.end());
}

}  // namespace bwprobe::journal
