// Times `bwprobe diagnose` on large made-up captures, and prints a Markdown table.
// Usage: cmake --build build --target large_captures && build/bin/large_captures [REPEATS]

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <random>

#include "capture/capture_file.h"
#include "probe/launcher/temp_directory.h"
#include "tests/support/made_up_step.h"
#include "text/units.h"

namespace bwprobe::test {
namespace {

// Even times would pack and sort better than real ones do.
Time jitter() {
  static std::minstd_rand random;
  return static_cast<Time>(random() % 1000);
}

Kernel short_kernel() { return {.duration = 2 * kMicrosecond, .grid = {100}}; }

// One timed loop with a launch every 4 us.
Capture launches(std::int64_t count) {
  Program program;
  const double start = program.clock(10);
  program.launch(short_kernel(), 3);
  program.sync();
  Process& process = program.process();
  Call call = process.calls.end()[-2];
  KernelRun run = process.kernels.back();
  for (std::int64_t i = 3; i < count; ++i) {
    call.start = program.now();
    call.duration = 2000 + jitter();
    run.start = call.start + 3000 + jitter() / 4;
    run.duration = 2000 + jitter() / 4;
    call.correlation = run.correlation = static_cast<std::uint32_t>(process.calls.size() + 1);
    process.calls.push_back(call);
    process.kernels.push_back(run);
    program.compute(3500 + jitter());
  }
  program.sync();
  program.print(fmt::format("total: {:.4f} ms", program.clock(20) - start));
  return program.capture();
}

double timed_launch(Program& program) {
  static const Kernel kernel = short_kernel();
  const double start = program.clock(10);
  program.launch(kernel);
  program.sync();
  program.compute(jitter());
  return program.clock(20) - start;
}

// Each launch is timed, and a thousand of the times are printed.
Capture clock_reads(std::int64_t count) {
  Program program;
  for (std::int64_t i = 0; i < count / 2; ++i) {
    const double time = timed_launch(program);
    if (i % (count / 2000) == 0) program.print(fmt::format("step {}: {:.6f} ms", i, time));
  }
  return program.capture();
}

// Each launch is timed and printed. A recording would keep only both ends of this output.
Capture output(std::int64_t bytes) {
  Program program;
  for (std::int64_t step = 0; bytes > 0; ++step) {
    const double time = timed_launch(program);
    const std::string line = fmt::format(
        "step {:>9} of the made-up run: loss {:.5f}, kernel time {:.6f} ms, bandwidth {:.1f} GB/s",
        step, static_cast<double>(jitter()) / 997, time, 0.8192 / time);
    program.print(line);
    bytes -= std::ssize(line) + 1;
  }
  return program.capture();
}

// Each is sampled, and every tenth has a fault.
Capture kernels(std::int64_t count) {
  Program program;
  for (std::int64_t i = 0; i < count; ++i) {
    Kernel kernel{.name = fmt::format("kernel_{}", i)};
    if (i % 10 == 0)
      kernel = {.name = kernel.name, .duration = kMillisecond, .accesses = {load(4, 512)}};
    program.launch(kernel, 3);
  }
  program.sync();
  return program.capture();
}

// Each kernel reads what the one before it wrote, so all could be one.
Capture step(std::int64_t length) {
  std::vector<Pass> passes;
  passes.reserve(length);
  for (int i = 0; i < length; ++i)
    passes.push_back({fmt::format("pass_{}", i),
                      {part_of(buffer(i), 64 * kMiB)},
                      {part_of(buffer(i + 1), 64 * kMiB)}});
  return repeating(passes);
}

// Work is done in a child, since a program inherits the peak memory of the one that starts it.
template <class Work>
rusage in_child(Work work) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) _exit(work());
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) < 0 || status != 0)
    throw std::runtime_error("a capture could not be made or diagnosed");
  return usage;
}

struct Runs {
  std::vector<double> wall;
  std::vector<double> cpu;
  double megabytes = 0;

  void add(const std::filesystem::path& capture, const char* format) {
    const auto start = std::chrono::steady_clock::now();
    const rusage usage = in_child([&] {
      return execl(BWPROBE_PROGRAM, "bwprobe", "diagnose", capture.c_str(), "--format", format,
                   "-o", "/dev/null", nullptr);
    });
    wall.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    cpu.push_back(static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                  static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
    megabytes = std::max(megabytes, static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
  }
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

void compare_sizes(const char* unit, Capture (*make)(std::int64_t), std::int64_t smaller,
                   int repeats, const char* format = "terminal") {
  const TempDirectory directory;
  const std::array sizes = {smaller, 10 * smaller};
  const auto path = [&](std::size_t i) { return directory.path() / fmt::format("{}.bwprobe", i); };
  for (const std::size_t i : {0, 1}) {
    in_child([&] {
      OutputFile file(path(i));
      save_capture(make(sizes[i]), file);
      return 0;
    });
  }
  // In turns, so that other load on the machine falls on both.
  std::array<Runs, 2> runs;
  for (int i = 0; i < 2 * repeats; ++i) runs[i % 2].add(path(i % 2), format);
  for (const std::size_t i : {0, 1}) {
    const auto [least, most] = std::ranges::minmax(runs[i].wall);
    fmt::print("| {} {} | {:.1f} | {:.2f} | {:.2f} to {:.2f} | {:.2f} | {:.0f} | {} |\n",
               format_quantity(static_cast<double>(sizes[i])), unit,
               static_cast<double>(file_size(path(i))) / 1e6, median(runs[i].wall), least, most,
               median(runs[i].cpu), runs[i].megabytes,
               i == 0 ? ""
                      : fmt::format("{:.1f}x, {:.1f}x, {:.1f}x",
                                    median(runs[1].wall) / median(runs[0].wall),
                                    median(runs[1].cpu) / median(runs[0].cpu),
                                    runs[1].megabytes / runs[0].megabytes));
  }
}

}  // namespace
}  // namespace bwprobe::test

int main(int count, char** arguments) try {
  using namespace bwprobe::test;
  const int repeats = count > 1 ? std::max(std::stoi(arguments[1]), 1) : 5;
  fmt::print(
      "These captures are made up: no program ran. Times are medians of {} runs.\n\n"
      "| Capture | File, MB | Wall, s | Spread, s | CPU, s | Peak, MB | Growth: wall, CPU, peak |\n"
      "|---|--:|--:|--:|--:|--:|--:|\n",
      repeats);
  compare_sizes("launches", launches, 1'000'000, repeats);
  compare_sizes("clock reads", clock_reads, 100'000, repeats);
  compare_sizes("bytes of output", output, 10'000'000, repeats);
  compare_sizes("launches, as HTML", launches, 200'000, repeats, "html");
  compare_sizes("kernels, as HTML", kernels, 400, repeats, "html");
  compare_sizes("calls a step, as HTML", step, 200, repeats, "html");
} catch (const std::exception& error) {
  std::fprintf(stderr, "large_captures: %s\n", error.what());
  return 1;
}
