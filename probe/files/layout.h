#pragma once

#include <algorithm>
#include <cstddef>

#include "probe/files/path.h"

// The store that keeps later runs away from the user's files: a folder that the launcher prepares,
// and that the library finds as the one it was loaded from.
//
// A path is "taken" when a program is about to change it. From then on the store's copy of it, or
// the lack of one, stands for that path and all below it. The first run takes paths and goes on to
// change the real ones, which leaves the store with what that run started from. A later run gets a
// copy of that store, and is diverted into it.
//
// A later run that starts early gets that copy only when its turn comes. Until then it waits if it
// needs a path that the first run has taken, or anything else that two runs cannot share.

namespace bwprobe::files {

inline constexpr const char* kTree = "/tree";        // The copies, under their absolute paths.
inline constexpr const char* kMarks = "/marks";      // A hash set, shared by the run's processes.
inline constexpr const char* kDiverts = "/diverts";  // Exists in a later run's store.
inline constexpr const char* kNotes = "/notes";      // Each is a Note, a text and a zero byte.

inline constexpr const char* kHold = "/hold";  // Locked until an early run's turn comes.
inline constexpr const char* kFirstStore = "/files-first";  // Beside every other store.
inline constexpr std::size_t kMarksBytes = std::size_t{2} << 20;

enum class Note : char {
  kChanged = 'c',    // A real path, by a run that is not diverted.
  kNotKept = 'k',    // The same, and the store has no copy of what it was.
  kConnected = 'n',  // An address on the network, by a diverted run.
  kDelayed = 'd',    // A process, and the start and length of a copy that it had to wait for.
};

// What compilers and downloaders keep. Later runs are better off with what the first one added.
inline bool is_cache(std::string_view path) {
  constexpr auto kCaches = std::to_array<std::string_view>(
      {"__pycache__", ".cache", ".nv", ".triton", ".cupy", ".ccache"});
  for (std::string_view name; !(name = next_name(path)).empty();) {
    if (std::ranges::count(kCaches, name) > 0 || name.starts_with("torchinductor_")) return true;
  }
  return false;
}

// Devices, shared memory and the kernel's files.
inline bool is_never_held_back(std::string_view path) {
  return is_under(path, "/dev") || is_under(path, "/proc") || is_under(path, "/sys");
}

}  // namespace bwprobe::files
