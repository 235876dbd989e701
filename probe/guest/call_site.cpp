// Unwinding takes microseconds, too long for every clock read and launch. So each path into the
// probe is unwound once, noting where on the stack its return addresses lie. Afterwards a hash of
// those few words tells one call stack from another.

#include <unistd.h>
#include <unwind.h>

#include <array>
#include <atomic>
#include <climits>

#include "probe/guest/guest.h"
#include "probe/guest/modules.h"
#include "probe/guest/python_stack.h"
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

struct Path {
  std::uint64_t hash;
  std::uintptr_t origin;
  const void* stack_pointer;
  std::array<const std::uintptr_t*, kFrames> slots;
};

struct KnownSite {
  std::uint64_t hash;
  std::uint32_t index;
};

// Plain data, because the program reads clocks even after its thread-locals are destroyed.
thread_local std::array<Path, 64> g_paths;
thread_local std::array<KnownSite, 256> g_known;
std::atomic<int> g_unwinds = 0;

// The entry with this hash, or else a free one. Two hashes that took turns in one entry would be
// unwound on every call, until the budget ran out and sites were lost.
template <class Entry, std::size_t N>
Entry& entry_for(std::array<Entry, N>& table, std::uint64_t hash) {
  const std::size_t home = hash % N;
  for (std::size_t step = 0; step < N; ++step) {
    Entry& entry = table[(home + step) % N];
    if (entry.hash == hash || entry.hash == 0) return entry;
  }
  return table[home];
}

Stack unwind() {
  Stack stack{};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        auto& found = *static_cast<Stack*>(argument);
        const std::uintptr_t address = _Unwind_GetIP(context);
        if (address == 0 || module_of(address).is_tooling()) return _URC_NO_REASON;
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

std::uint64_t hash_of(const Path& path) {
  std::uint64_t hash = mix(mix(spool_generation(), path.origin),
                           reinterpret_cast<std::uintptr_t>(path.stack_pointer));
  for (const std::uintptr_t* slot : path.slots) {
    if (slot != nullptr) hash = mix(hash, *slot);
  }
  return hash;
}

}  // namespace

std::uint32_t call_site(std::uintptr_t origin) {
  const void* stack_pointer = __builtin_frame_address(0);
  const std::uint64_t path_hash = mix(origin, reinterpret_cast<std::uintptr_t>(stack_pointer));
  Path& path = entry_for(g_paths, path_hash);
  const bool is_known_path = path.origin == origin && path.stack_pointer == stack_pointer;
  if (is_known_path) {
    const std::uint64_t hash = hash_of(path);
    const KnownSite& known = entry_for(g_known, hash);
    if (known.hash == hash) return known.index;
  }
  if (g_unwinds > kMaxUnwinds) return kNoIndex;
  if (++g_unwinds == kMaxUnwinds)
    report_loss("the program's call stacks are too varied; later calls and timers have no line");

  const Stack stack = unwind();
  path = {path_hash, origin, stack_pointer, stack.slots};
  std::uint64_t identity = 0;
  for (const std::uintptr_t address : stack.returns) identity = mix(identity, address);
  const std::uint64_t hash = hash_of(path);
  return (entry_for(g_known, hash) = {hash, intern_site(identity, describe, &stack)}).index;
}

std::uint32_t cuda_call_site(std::uintptr_t origin) { return with_python_lines(call_site(origin)); }

}  // namespace bwprobe::guest
