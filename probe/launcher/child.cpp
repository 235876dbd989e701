#include "probe/launcher/child.h"

#include <poll.h>

#include <chrono>
#include <list>
#include <thread>

#include "probe/launcher/signal_queue.h"

namespace bwprobe {

Time monotonic_now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Spawn OutputPipes::around(Spawn options, int input) const {
  options.streams = {input, pipes_[0].theirs.get(), pipes_[1].theirs.get()};
  return options;
}

void OutputPipes::close_their_ends() {
  for (Pipe& pipe : pipes_) pipe.theirs.reset();
}

bool OutputPipes::forward(int stream) {
  static std::array<char, 1 << 16> piece;
  Descriptor& pipe = pipes_[stream - STDOUT_FILENO].ours;
  const ssize_t size = pipe ? read(pipe.get(), piece.data(), piece.size()) : -1;
  if (size == 0) pipe.reset();
  if (size > 0) reader_(stream, {piece.data(), static_cast<std::size_t>(size)});
  return size > 0;
}

void OutputPipes::wait(int other) {
  std::array<pollfd, 3> waits = {
      {{other, POLLIN, 0}, {pipes_[0].ours.get(), POLLIN, 0}, {pipes_[1].ours.get(), POLLIN, 0}}};
  poll(waits.data(), waits.size(), kTickMilliseconds);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (waits[stream].revents != 0) forward(stream);
  }
}

void OutputPipes::drain() {
  // More than a pipe can hold, but a job in the background may never stop writing.
  constexpr int kMostPieces = 32;
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    for (int i = 0; i < kMostPieces && forward(stream);) ++i;
  }
}

ChildResult run_tool(const std::vector<std::string>& command, std::string& output,
                     std::string& errors, const Environment& environment,
                     std::optional<Time> timeout) {
  SignalQueue signals;
  OutputPipes pipes([&](int stream, std::string_view text) {
    (stream == STDOUT_FILENO ? output : errors) += text;
  });
  ChildResult result{.start = monotonic_now(), .ending = Ending::kTimedOut};
  const Helper tool(pipes.around({command, environment}, -1));
  pipes.close_their_ends();
  while (result.ending == Ending::kTimedOut && (!timeout || result.duration < *timeout)) {
    pipes.wait(signals.descriptor());
    if (signals.take_interruption()) throw Interrupted();
    result.duration = monotonic_now() - result.start;
    if (const std::optional<siginfo_t> ending = ending_of(tool.pid()))
      std::tie(result.ending, result.status) = std::pair(
          ending->si_code == CLD_EXITED ? Ending::kExited : Ending::kSignalled, ending->si_status);
  }
  pipes.drain();
  return result;
}

void run_tools(std::vector<ToolRun>& runs) {
  struct Running {
    explicit Running(ToolRun& of)
        : run(of),
          pipes([&of](int, std::string_view text) { of.messages += text; }),
          tool(pipes.around({of.command}, -1)) {
      pipes.close_their_ends();
    }
    ToolRun& run;
    OutputPipes pipes;
    Helper tool;
  };
  SignalQueue signals;
  std::list<Running> running;
  const unsigned at_once = std::max(std::thread::hardware_concurrency(), 1U);
  for (auto next = runs.begin(); next != runs.end() || !running.empty();) {
    while (next != runs.end() && running.size() < at_once) running.emplace_back(*next++);
    running.front().pipes.wait(signals.descriptor());
    if (signals.take_interruption()) throw Interrupted();
    running.remove_if([](Running& one) {
      const std::optional<siginfo_t> ending = ending_of(one.tool.pid());
      one.pipes.drain();
      one.run.has_succeeded = ending && ending->si_code == CLD_EXITED && ending->si_status == 0;
      return ending.has_value();
    });
  }
}

}  // namespace bwprobe
