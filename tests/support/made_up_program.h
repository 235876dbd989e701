#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "analyzers/diagnosis.h"
#include "capture/capture.h"

// Builds the capture of a program that never ran, on a GPU that does not exist: 100 SMs at 2 GHz,
// 50 MB of L2, 3000 GB/s. Recorded captures are in tests/captures.

namespace bwprobe::test {

inline constexpr Time kMicrosecond = 1000;
inline constexpr Time kMillisecond = 1'000'000;
inline constexpr std::uint64_t kMiB = 1 << 20;
inline constexpr std::uint64_t kBufferBytes = 2048 * kMiB;

// A memory instruction. `offset` gives a thread's byte offset in its buffer on each iteration.
struct Access {
  Operation operation = Operation::kLoad;
  std::uint32_t width = 4;
  std::function<std::uint64_t(std::uint64_t thread, std::uint64_t iteration)> offset;
  std::uint64_t iterations = 1;
  int buffer = 0;
  Space space = Space::kGlobal;
  std::string text;  // Its source line, whose number is its position in the kernel, from 1.
  std::uint32_t lanes = UINT32_MAX;
};

// Each thread takes one element, this many bytes after its neighbour's.
Access load(std::uint32_t width, std::uint64_t stride, int buffer = 0);
Access store(std::uint32_t width, std::uint64_t stride, int buffer = 1);

struct Kernel {
  std::string name = "kernel";
  Time duration = 360 * kMicrosecond;
  Dim3 grid{131072};
  Dim3 block{256};
  std::vector<Access> accesses = {load(16, 16), store(16, 16)};  // At the ceiling, as it stands.
  std::map<Metric, double> counters;
  std::uint32_t registers = 32;
  std::uint32_t shared_bytes = 0;
  bool has_addresses = true;
  std::uint64_t buffer_bytes = kBufferBytes;
  std::uint64_t shift_each_launch = 0;
  Footprint footprint;
  std::vector<CodeSite> code;
  std::vector<LineCount> lines;
  std::vector<CodeSite> code_run;
  std::vector<Op> outline;  // An access's op has the number of its line.
};

// Gives it the outline of one loop: its accesses, and then these instructions.
Kernel in_a_loop(Kernel kernel, Carried carried, const std::vector<OpKind>& others = {});

class Program {
 public:
  Program();
  explicit Program(const Ceilings& gpu);

  // Stream 0 is the legacy default stream.
  std::uint32_t add_stream(StreamKind kind);
  void on_thread(std::uint32_t thread) { thread_ = thread; }
  void compute(Time duration) { now_ += duration; }
  // The same, with a sample of this line in the middle.
  void spend(Time duration, HostState state, std::uint32_t line);

  void launch(const Kernel& kernel, int times = 1, std::uint32_t stream = 0);
  void fail_launch(const LaunchFailure& failure);
  void copy(TransferKind kind, std::uint64_t bytes, bool pageable, std::uint32_t line,
            std::uint64_t host = 1);
  void sync();
  void sync_stream(std::uint32_t stream);
  void record_event(std::uint64_t event, std::uint32_t stream = 0);
  void wait_for_event(std::uint32_t stream, std::uint64_t event);
  void sync_event(std::uint64_t event);
  double elapsed_ms(std::uint64_t start, std::uint64_t stop);
  // Any other call.
  void call(CallKind kind, Time duration, std::uint32_t line = 0, std::uint64_t object = 0,
            std::uint64_t amount = 0);
  void mark(MarkKind kind, const std::string& name = "", std::uint64_t key = 0);

  // In milliseconds, read on this line of this function.
  double clock(std::uint32_t line, const std::string& function = "main");
  void print(const std::string& text);

  // Warms the kernel up, then times ten launches properly. Gives the milliseconds of one.
  double benchmark(const Kernel& kernel);

  Process& process() { return capture_.processes[0]; }
  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] Capture capture() const;
  [[nodiscard]] Diagnosis diagnose() const;

 private:
  Call& add_call(CallKind kind, Time duration, std::uint32_t line, std::uint32_t stream = kNoIndex);
  std::uint32_t site(std::uint32_t line, const std::string& function);
  Time ready_at(std::uint32_t stream);
  void block_until(Call& call, Time time);

  Capture capture_;
  Time now_ = 1000 * kMillisecond;
  std::uint32_t thread_ = 1;
  std::vector<Time> busy_until_;
  std::map<std::uint64_t, Time> events_;
  std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> sites_;
  std::map<LaunchKey, std::pair<std::uint32_t, std::uint64_t>> shapes_;  // Index and launches.
};

// The diagnosis of a program that does nothing but benchmark this kernel.
Diagnosis diagnose(const Kernel& kernel);

}  // namespace bwprobe::test
