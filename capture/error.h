#pragma once

#include <stdexcept>

namespace bwprobe {

// Bad usage or input: exit status 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The program failed, or nothing could be recorded: exit status 3.
struct RecordingError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace bwprobe
