#pragma once

#include "probe/files/store.h"

namespace bwprobe::files {

// What a call is about to do with a path.
enum class Use : std::uint8_t {
  kRead,
  kCreate,  // Fails if it exists.
  kWrite,
  kAppend,
  kOverwrite,
  kAttributes,
  kRemove,  // Also by renaming something else to it.
  kMove,
};

enum class Taking : std::uint8_t {
  kInStore,
  kLeft,    // The call cannot change a file there, so it may go ahead.
  kFailed,  // errno says why.
};

// Copies into the store as much of `path` as is needed. It is absolute and has no links on the way.
Taking take(Store& store, const Path& path, Use use);

// Makes the folders of the store's tree that lead to `path`.
void make_way(const Store& store, std::string_view path);

}  // namespace bwprobe::files
