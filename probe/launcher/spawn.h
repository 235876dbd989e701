#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace bwprobe {

// Set on top of ours. An empty value takes the variable away.
using Environment = std::map<std::string, std::string>;

// For a variable that holds a list with colons.
std::string in_front_of(const char* variable, const std::string& value);

// The file that running `name` would run. Throws InputError, saying why, if there is none.
std::string find_program(const std::string& name);

struct Spawn {
  std::vector<std::string> command;
  Environment environment;
  std::array<int, 3> streams = {-1, -1, -1};  // Its descriptors 0 to 2; -1 for /dev/null.
  bool has_own_group = true;                  // So that the terminal's signals do not reach it.
  bool takes_signals = true;                  // Otherwise those that we watch stay blocked.
};

// Throws InputError if it cannot be started.
pid_t spawn(const Spawn& options);

// Leaves it a zombie, so that its id cannot be reused.
std::optional<siginfo_t> ending_of(pid_t child);

// A process of ours, which is killed with all that it started when this ends.
class Helper {
 public:
  explicit Helper(const Spawn& options) : pid_(spawn(options)) {}
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void send(int signal) const;

 private:
  pid_t pid_;
};

// Replaces this process with the command, whose program is given by its path.
[[noreturn]] void become(std::vector<std::string> command);

}  // namespace bwprobe
