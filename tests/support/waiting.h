#pragma once

#include <fstream>
#include <string>
#include <thread>

namespace bwprobe::test {

// For what another process does in its own time.
template <class Condition>
bool comes_true(Condition holds) {
  for (int i = 0; i < 2000 && !holds(); ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return holds();
}

// A zombie is not.
inline bool is_running(int pid) {
  return std::ifstream("/proc/" + std::to_string(pid) + "/cmdline").peek() != EOF;
}

}  // namespace bwprobe::test
