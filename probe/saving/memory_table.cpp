#include "probe/saving/memory_table.h"

#include <utility>

namespace bwprobe::probe {

using journal::find_holder;

void MemoryTable::add(const journal::Allocation& allocation, void* context) {
  const std::lock_guard lock(mutex_);
  journal::erase_overlapping(allocations_, allocation.address, allocation.end());
  allocations_[allocation.address] = {allocation, context};
}

void MemoryTable::take(Owned& owned, std::vector<Unsaved>& into) {
  if (!owned.needs_saving()) return;
  for (const auto& entry : std::exchange(owned.unsaved, {})) into.push_back(entry.second);
}

bool MemoryTable::has_unsaved() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(allocations_,
                             [](const auto& entry) { return entry.second.needs_saving(); });
}

MemoryTable::Removed MemoryTable::remove(std::uint64_t address, std::uint64_t size) {
  const std::lock_guard lock(mutex_);
  Removed removed;
  const auto end = allocations_.lower_bound(address + std::max<std::uint64_t>(size, 1));
  for (auto entry = allocations_.lower_bound(address); entry != end;
       entry = allocations_.erase(entry)) {
    removed.allocations.push_back(entry->second);
    take(entry->second, removed.unsaved);
  }
  return removed;
}

void MemoryTable::forget(void* context) {
  const std::lock_guard lock(mutex_);
  std::erase_if(allocations_, [&](const auto& entry) { return entry.second.context == context; });
}

std::optional<journal::Allocation> MemoryTable::find(std::uint64_t address) const {
  const std::lock_guard lock(mutex_);
  const auto holder = find_holder(allocations_, address);
  if (holder == allocations_.end()) return std::nullopt;
  return holder->second;
}

std::vector<std::pair<journal::Allocation, void*>> MemoryTable::begin_afresh() {
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<journal::Allocation, void*>> all;
  for (auto& [address, owned] : allocations_) {
    owned.unsaved.clear();
    all.emplace_back(owned, owned.context);
  }
  std::ranges::stable_sort(all, {}, [](const auto& one) { return one.first.size; });
  return all;
}

bool MemoryTable::defer(std::uint64_t address, std::uint64_t size, std::uint32_t kind) {
  // Saving this much more is quicker than saving one stretch more.
  constexpr std::uint64_t kWidestGap = 256 << 10;
  const std::lock_guard lock(mutex_);
  const auto holder = find_holder(allocations_, address);
  if (holder == allocations_.end()) return false;
  Owned& owned = holder->second;
  Unsaved joined{address, size, kind, owned.memory == journal::Memory::kPinned, owned.context};
  const auto near = journal::overlapping(owned.unsaved, address - std::min(address, kWidestGap),
                                         joined.end() + kWidestGap);
  for (const auto& [start, other] : near) {
    joined.size = std::max(joined.end(), other.end()) - std::min(joined.address, start);
    joined.address = std::min(joined.address, start);
    if (other.kind != kind) joined.kind = 0;
  }
  owned.unsaved.erase(near.begin(), near.end());
  owned.unsaved[joined.address] = joined;
  return true;
}

void MemoryTable::note_pointers(std::string_view bytes, std::string_view kernel) {
  const std::lock_guard lock(mutex_);
  journal::for_each_word(bytes, [&](std::uint64_t word, std::size_t) {
    if (const auto holder = find_holder(allocations_, word); holder != allocations_.end())
      holder->second.users.insert(kernel);
  });
}

std::vector<Unsaved> MemoryTable::take_unsaved(
    const std::map<std::string, Time, std::less<>>& kernel_times) {
  const std::lock_guard lock(mutex_);
  std::multimap<Time, Owned*, std::greater<>> by_time;
  for (auto& [address, owned] : allocations_) {
    Time time = 0;
    for (const std::string_view kernel : owned.users) {
      if (const auto found = kernel_times.find(kernel); found != kernel_times.end())
        time += found->second;
    }
    by_time.emplace(time, &owned);
  }
  std::vector<Unsaved> all;
  for (const auto& entry : by_time) take(*entry.second, all);
  return all;
}

}  // namespace bwprobe::probe
