#pragma once

#include <stdexcept>

#include "capture/replay.h"

namespace bwprobe::replay {

struct Failure : std::runtime_error {
  Failure(ReplayOutcome::Failure of, const std::string& message)
      : std::runtime_error(message), kind(of) {}
  ReplayOutcome::Failure kind;
};

}  // namespace bwprobe::replay
