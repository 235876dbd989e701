#include "tests/support/made_up_step.h"

#include <fmt/format.h>

#include "analyzers/analysis.h"

namespace bwprobe::test {
namespace {

constexpr std::uint64_t kBytes = 256 * kMiB;
constexpr int kSteps = 10;

std::uint64_t bytes_in(const std::vector<Extent>& extents) {
  std::uint64_t bytes = 0;
  for (const Extent& extent : extents) bytes += extent.bytes;
  return bytes;
}

FollowedWork run(Program& program, const Pass& pass, std::uint64_t ordinal) {
  if (pass.follows_clock_read) program.clock(30, "measure");
  FollowedWork seen{{}, pass.read,       pass.written, !pass.pointers.empty(), pass.pointers,
                    0,  pass.has_atomics};
  const auto moved = static_cast<double>(bytes_in(pass.read) + bytes_in(pass.written));
  if (pass.name == "memcpy") {
    program.copy(TransferKind::kOnDevice, bytes_in(pass.written), false, 40);
  } else if (pass.name == "memset") {
    program.copy(TransferKind::kOnDevice, bytes_in(pass.written) / 2, false, 41);
    program.process().calls.back().kind = CallKind::kMemset;
    program.process().transfers.back().kind = TransferKind::kMemset;
    program.process().transfers.back().bytes = bytes_in(pass.written);
  } else {
    const Kernel kernel{
        .name = pass.name,
        .duration = 2000 + static_cast<Time>(pass.slowdown * (moved > 0 ? moved : kBytes) / 3000),
        .shared_bytes = pass.shared_bytes,
        .has_addresses = false};
    program.launch(kernel);
    seen.launch = {kernel.name, kernel.grid, kernel.block, ordinal};
  }
  return seen;
}

}  // namespace

Extent buffer(int number, double uses, double disorder) {
  return {(std::uint64_t{1} << 40) + 2 * kBytes * number, kBytes, kBytes, uses, disorder};
}

Extent part_of(Extent extent, std::uint64_t bytes) {
  extent.size = extent.bytes = bytes;
  return extent;
}

Capture repeating(const std::vector<Pass>& step) {
  Program program;
  std::vector<FollowedWork> seen;
  std::map<std::string, std::uint64_t> launches;
  double start = 0;
  for (int i = 0; i <= kSteps; ++i) {
    for (const Pass& pass : step) seen.push_back(run(program, pass, launches[pass.name]++));
    if (i > 0) continue;
    program.sync();
    start = program.clock(10);
  }
  program.sync();
  program.print(fmt::format("{:.5f} ms", (program.clock(20) - start) / kSteps));
  Capture capture = program.capture();
  capture.followed_work = seen;
  return capture;
}

Diagnosis diagnose_step(const std::vector<Pass>& step, const std::string& library) {
  Capture capture = repeating(step);
  for (Site& site : capture.processes[0].sites) site.library = library;
  return Analysis(capture).diagnose();
}

}  // namespace bwprobe::test
