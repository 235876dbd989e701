#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "probe/journal/records.h"

namespace bwprobe::probe {

// A stretch whose contents a replay needs, and that is still to be saved.
struct Unsaved {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint32_t kind = 0;  // Of the inputs that it is for; 0 if they are of several.
  bool is_on_host = false;
  void* context = nullptr;

  [[nodiscard]] std::uint64_t end() const { return address + size; }
};

// The program's memory: what each allocation is, which kernels point to it, and which of its parts
// are still to be saved.
class MemoryTable {
 public:
  struct Removed {
    std::vector<journal::Allocation> allocations;
    std::vector<Unsaved> unsaved;
  };

  void add(const journal::Allocation& allocation, void* context);
  // With a size of 0, the allocation that begins there.
  Removed remove(std::uint64_t address, std::uint64_t size);
  void forget(void* context);
  [[nodiscard]] std::optional<journal::Allocation> find(std::uint64_t address) const;

  // Forgets what was deferred. Gives each allocation with its context, the smallest first.
  std::vector<std::pair<journal::Allocation, void*>> begin_afresh();

  // False if the memory is unknown.
  bool defer(std::uint64_t address, std::uint64_t size, std::uint32_t kind);
  // `kernel` is empty for pointers that are in no launch's parameters.
  void note_pointers(std::string_view bytes, std::string_view kernel);
  [[nodiscard]] bool has_unsaved() const;
  // All that is deferred, with that of the kernels that took most time first.
  std::vector<Unsaved> take_unsaved(const std::map<std::string, Time, std::less<>>& kernel_times);

 private:
  struct Owned : journal::Allocation {
    void* context = nullptr;
    std::map<std::uint64_t, Unsaved> unsaved;
    std::set<std::string_view> users;

    // Most pinned memory only feeds copies, which have their own data.
    [[nodiscard]] bool needs_saving() const {
      return !unsaved.empty() && (memory != journal::Memory::kPinned || !users.empty());
    }
  };

  static void take(Owned& owned, std::vector<Unsaved>& into);

  mutable std::mutex mutex_;
  std::map<std::uint64_t, Owned> allocations_;
};

}  // namespace bwprobe::probe
