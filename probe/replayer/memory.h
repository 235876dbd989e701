#pragma once

#include <map>

#include "probe/cuda/device_memory.h"
#include "probe/journal/journal.h"

namespace bwprobe::replayer {

// The program's memory in this process. It comes back at its old addresses, so that pointers keep
// working wherever they are stored. What cannot is moved, as all variables are, and pointers to it
// then work only in parameters and small inputs.
class Memory {
 public:
  using Allocations = std::map<std::uint64_t, journal::Allocation>;  // By the program's addresses.

  // Reserves the addresses, which is best done before there is a context. `device` is the GPU's
  // number in the program.
  Memory(const journal::Journal& journal, std::uint32_t device, CUdevice own_device);

  // Without this, memory that nothing is seen to point to is left out if room is short.
  void map_all() { maps_all_ = true; }
  void allocate(const journal::Allocation& allocation);
  void free(const journal::Free& freed);
  void add_variable(const journal::Variable& variable, std::uint64_t here);
  void add_moved_word(std::uint64_t in_program, std::uint64_t here) {
    moved_words_[in_program] = here;
  }

  // Null unless it has memory here.
  [[nodiscard]] const journal::Allocation* find(std::uint64_t address) const;
  [[nodiscard]] std::uint64_t here(std::uint64_t address) const;
  void relocate(std::string& bytes) const;
  [[nodiscard]] const Allocations& allocations() const { return live_; }
  // Whether they point to an allocation for which the GPU had no room.
  [[nodiscard]] bool lacks_room_for(std::string_view parameters) const;
  // Whether this address, of this process, is one of those reserved.
  [[nodiscard]] bool is_reserved(std::uint64_t address) const;
  [[nodiscard]] bool is_as_in_program() const { return is_as_in_program_; }
  [[nodiscard]] bool has_moved_device_memory() const { return has_moved_device_memory_; }
  [[nodiscard]] std::uint64_t most_bytes() const { return most_bytes_; }

 private:
  struct Moved {
    std::uint64_t limit;
    std::uint64_t here;
    [[nodiscard]] std::uint64_t end() const { return limit; }
  };
  struct Piece {
    probe::Span span;
    [[nodiscard]] std::uint64_t end() const { return span.end; }
  };

  [[nodiscard]] bool is_pointed_to(const journal::Allocation& allocation) const;
  [[nodiscard]] bool is_needed(const journal::Allocation& allocation) const;
  void unmap_unused(std::uint64_t start, std::uint64_t end);

  std::uint32_t device_;
  CUdevice own_device_;
  bool maps_all_ = false;
  bool is_as_in_program_ = true;
  bool has_moved_device_memory_ = false;
  std::vector<std::uint64_t> pointers_;  // Whatever could be one in the journal, in order.
  // These are by their starts in the program.
  std::map<std::uint64_t, Moved> reservations_;
  std::map<std::uint64_t, Moved> variables_;
  std::map<std::uint64_t, std::uint64_t> moved_words_;
  std::map<std::uint64_t, Piece> pieces_;
  Allocations live_;
  Allocations lacking_;
  std::uint64_t bytes_ = 0;
  std::uint64_t most_bytes_ = 0;
};

}  // namespace bwprobe::replayer
