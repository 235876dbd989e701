#pragma once

#include <functional>
#include <stdexcept>
#include <string_view>

#include "capture/capture.h"
#include "probe/launcher/descriptor.h"
#include "probe/launcher/spawn.h"

namespace bwprobe {

struct ChildResult {
  Time start = 0;
  Time duration = 0;
  Ending ending = Ending::kExited;
  int status = 0;

  [[nodiscard]] bool succeeded() const { return ending == Ending::kExited && status == 0; }
};

Time monotonic_now();

inline constexpr int kTickMilliseconds = 20;

// A child's standard output and standard error.
class OutputPipes {
 public:
  // It gets STDOUT_FILENO or STDERR_FILENO with each piece.
  using Reader = std::function<void(int, std::string_view)>;

  explicit OutputPipes(Reader reader) : reader_(std::move(reader)) {}

  // Starts it with these, and with this input.
  Spawn around(Spawn options, int input) const;
  // Once it has been started.
  void close_their_ends();
  // Waits for a tick, for output or for that descriptor, and passes on what has come.
  void wait(int other);
  void drain();
  // The pipe, if some process still has it.
  Descriptor take(int stream) { return std::move(pipes_[stream - STDOUT_FILENO].ours); }

 private:
  bool forward(int stream);

  Reader reader_;
  std::array<Pipe, 2> pipes_ = {Pipe(Pipe::Direction::kFromChild),
                                Pipe(Pipe::Direction::kFromChild)};
};

struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

// Runs a tool, adding its output to `output` and what it says on stderr to `errors`. It leaves no
// process behind. Throws Interrupted on Ctrl-C.
ChildResult run_tool(const std::vector<std::string>& command, std::string& output,
                     std::string& errors, const Environment& environment = {},
                     std::optional<Time> timeout = {});

struct ToolRun {
  std::vector<std::string> command;
  std::string messages;  // Both its streams.
  bool has_succeeded = false;
};

// The same for several, as many at once as there are processors.
void run_tools(std::vector<ToolRun>& runs);

}  // namespace bwprobe
