// Unwinding takes microseconds, too long for every clock read and launch. So each path into the
// probe is unwound once, noting where on the stack its return addresses lie. Afterwards a hash of
// those few words tells one call stack from another.

#include <unistd.h>
#include <unwind.h>

#include <array>
#include <atomic>
#include <climits>
#include <optional>

#include "capture/library_code.h"
#include "probe/guest/guest.h"
#include "probe/guest/modules.h"
#include "probe/guest/python_stack.h"
#include "probe/guest/sampled_thread.h"
#include "probe/guest/session.h"

namespace bwprobe::guest {
namespace {

constexpr std::size_t kFrames = 12;
// Bounds the cost in programs whose stacks are too varied for the caches.
constexpr int kMaxUnwinds = 20000;

struct Stack {
  std::array<std::uintptr_t, kFrames> returns;
  std::array<const std::uintptr_t*, kFrames> slots;
  std::size_t size;
};

// Where the return addresses lay on one stack. Several may share a thread, an origin and a depth.
struct Layout {
  std::uint64_t path;  // The hash of those three.
  std::array<const std::uintptr_t*, kFrames> slots;
};

// Entries are only ever added, one to each table for an unwinding, so none fills up and none needs
// a lock. A framework has hundreds of stacks, too many for a table in each thread's own storage.
constexpr std::size_t kTableSize = 1 << 15;
static_assert(kMaxUnwinds < kTableSize);
template <class Entry>
using Table = std::array<std::atomic<Entry>, kTableSize>;

// A known site is its stack's hash, with its index in place of these bits.
constexpr std::uint64_t kIndexBits = 0xffff;

std::array<Layout, kMaxUnwinds> g_layouts;
Table<const Layout*> g_layout_table;
Table<std::uint64_t> g_site_table;
std::atomic<int> g_unwinds = 0;

// The first entry under this hash that `is_wanted`. Zero if there is none.
template <class Entry, class Predicate>
Entry find(const Table<Entry>& table, std::uint64_t hash, Predicate is_wanted) {
  for (;; ++hash) {
    const Entry entry = table[hash % kTableSize];
    if (entry == Entry{} || is_wanted(entry)) return entry;
  }
}

template <class Entry>
void insert(Table<Entry>& table, std::uint64_t hash, Entry entry) {
  for (Entry free{}; !table[hash % kTableSize].compare_exchange_strong(free, entry); free = {})
    ++hash;
}

// cuBLAS alone can fill a stack, and leave no room for its caller. Python has a stack of its own.
bool is_within_library(std::uintptr_t caller, std::uintptr_t callee) {
  const Module module = module_of(caller);
  return module.path != nullptr && module.path == module_of(callee).path &&
         !kernel_library_of(module.path).empty() && !runs_python();
}

Stack unwind() {
  Stack stack{};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        auto& found = *static_cast<Stack*>(argument);
        int was_interrupted = 0;
        const std::uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
        // Beyond a signal handler may lie another stack, which can be gone by the next call.
        if (was_interrupted != 0) return _URC_END_OF_STACK;
        if (address == 0 || module_of(address).is_tooling()) return _URC_NO_REASON;
        if (found.size > 0 && is_within_library(address, found.returns[found.size - 1]))
          return _URC_NO_REASON;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const auto* slot = reinterpret_cast<const std::uintptr_t*>(_Unwind_GetCFA(context)) - 1;
        found.slots[found.size] = *slot == address ? slot : nullptr;
        found.returns[found.size] = address;
        return ++found.size == kFrames ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &stack);
  return stack;
}

Site describe(const void* argument) {
  const auto& stack = *static_cast<const Stack*>(argument);
  std::array<char, PATH_MAX> executable{};
  if (readlink("/proc/self/exe", executable.data(), executable.size() - 1) < 0) return {};
  Site site;
  for (std::size_t i = 0; i < stack.size; ++i) {
    const Module module = module_of(stack.returns[i]);
    if (module.path == nullptr) continue;
    // One byte back is inside the call instruction, and so on the caller's line.
    site.addresses.push_back(
        {*module.path == 0 ? executable.data() : module.path, stack.returns[i] - 1 - module.base});
  }
  return site;
}

// Of the words that are now where this layout has its return addresses.
std::uint64_t hash_of(const Layout& layout) {
  std::uint64_t hash = layout.path;
  for (const std::uintptr_t* slot : layout.slots) {
    if (slot != nullptr) hash = mix(hash, *slot);
  }
  return hash;
}

std::optional<std::uint32_t> known_site(std::uint64_t path) {
  std::uint64_t site = 0;
  find(g_layout_table, path, [&](const Layout* layout) {
    if (layout->path != path) return false;
    const std::uint64_t hash = hash_of(*layout);
    site = find(g_site_table, hash, [&](std::uint64_t one) { return (one ^ hash) <= kIndexBits; });
    return site != 0;
  });
  if (site == 0) return std::nullopt;
  return (site & kIndexBits) == kIndexBits ? kNoIndex
                                           : static_cast<std::uint32_t>(site & kIndexBits);
}

std::uint32_t new_site(std::uint64_t path) {
  const int number = g_unwinds < kMaxUnwinds ? g_unwinds++ : kMaxUnwinds;
  if (number >= kMaxUnwinds) return kNoIndex;
  if (number + 1 == kMaxUnwinds)
    report_loss("the program's call stacks are too varied; later calls and timers have no line");
  const Stack stack = unwind();
  const Layout& layout = g_layouts[number] = {path, stack.slots};
  const auto is_same = [&](const Layout* old) {
    return old->path == path && old->slots == stack.slots;
  };
  if (find(g_layout_table, path, is_same) == nullptr) insert(g_layout_table, path, &layout);

  std::uint64_t identity = 0;
  for (const std::uintptr_t address : stack.returns) identity = mix(identity, address);
  const std::uint32_t site = intern_site(identity, describe, &stack);
  const std::uint64_t hash = hash_of(layout);
  insert(g_site_table, hash, (hash & ~kIndexBits) | (site & kIndexBits));
  return site;
}

std::uint64_t path_of(std::uintptr_t origin, const void* stack_pointer) {
  return mix(mix(mix(mix(0, spool_generation()), thread_id()), origin),
             reinterpret_cast<std::uintptr_t>(stack_pointer));
}

}  // namespace

std::uint32_t call_site(std::uintptr_t origin) {
  const std::uint64_t path = path_of(origin, __builtin_frame_address(0));
  const std::optional<std::uint32_t> known = known_site(path);
  return known ? *known : new_site(path);
}

std::uint32_t cuda_call_site(std::uintptr_t origin) {
  offer_thread_for_sampling();
  return with_python_lines(call_site(origin));
}

std::uint32_t repeated_cuda_call_site(std::uintptr_t origin) {
  constexpr std::uint8_t kCallsWithoutSite = 3;
  thread_local std::array<std::uint8_t, 1024> counts;
  std::uint8_t& count = counts[path_of(origin, __builtin_frame_address(0)) % counts.size()];
  if (count == kCallsWithoutSite) return cuda_call_site(origin);
  ++count;
  return kNoIndex;
}

}  // namespace bwprobe::guest
