#pragma once

#include "tests/support/made_up_program.h"

// A made-up program that repeats a step, with what following its bytes would have found.

namespace bwprobe::test {

// Buffers are numbered, and hold 256 MiB.
Extent buffer(int number, double uses = 1, double disorder = 0);
Extent part_of(Extent extent, std::uint64_t bytes);

// A kernel at the ceiling, unless it is named "memset" or "memcpy".
struct Pass {
  std::string name;
  std::vector<Extent> read;
  std::vector<Extent> written;
  bool has_atomics = false;
  std::vector<std::uint64_t> pointers;  // Of a kernel whose accesses are unseen.
  std::uint32_t shared_bytes = 0;
  double slowdown = 1;
  bool follows_clock_read = false;
};

// Warms the step up, and prints the time of ten more.
Capture repeating(const std::vector<Pass>& step);
Diagnosis diagnose_step(const std::vector<Pass>& step, const std::string& library = "");

}  // namespace bwprobe::test
