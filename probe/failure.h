#pragma once

#include <stdexcept>
#include <string>

namespace bwprobe::probe {

// A failure that the user may be able to do something about.
struct Failure : std::runtime_error {
  Failure(const std::string& what, const char* advice) : std::runtime_error(what), remedy(advice) {}
  const char* remedy;
};

}  // namespace bwprobe::probe
