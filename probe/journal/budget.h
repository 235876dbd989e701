#pragma once

#include <atomic>
#include <cstdint>

namespace bwprobe::journal {

inline constexpr const char* kBudgetFile = "budget";

// What all the processes of a program may save together. It lies in a file that they all map.
struct Budget {
  // With `is_early`, half of the whole must remain: only at the program's end is it known whose
  // data matters most.
  bool take(std::uint64_t size, bool is_early) {
    const auto wanted = static_cast<std::int64_t>(size);
    if (taken.fetch_add(wanted) + wanted <= (is_early ? bytes / 2 : bytes)) return true;
    taken -= wanted;
    return false;
  }

  std::int64_t bytes = 0;
  std::atomic<std::int64_t> taken = 0;
  std::atomic<std::int64_t> processes = 0;  // That have started CUDA.
};

}  // namespace bwprobe::journal
