#include "analyzers/step/runs.h"

#include "text/names.h"

namespace bwprobe {
namespace {

// A kernel that takes longer, over its bytes at the ceiling, is busy with something else. A
// framework's kernels lose more to their general indexing, which fusing removes; the user's own
// kernel that is as slow has a fault of its own.
constexpr double kSlowestOwn = 1.6;
constexpr double kSlowestOfLibrary = 4;
constexpr std::uint32_t kMostRegistersOfOwn = 64;
// A stencil, or a product of matrices, asks for each element more often.
constexpr double kUsedOnce = 1.02;
constexpr double kInOrder = 0.02;
// A block that reduces a row reads nothing else. One that reduces columns jumps.
constexpr double kRowByRow = 0.002;
// A value that is this much smaller than its reader's bytes may be broadcast.
constexpr double kSmall = 1.0 / 16;
// One block can hold a row of 128 KiB while it reduces that to 4 bytes.
constexpr double kLongestRow = 32 << 10;

bool streams(const Step& step, std::size_t place) {
  const StepWork& one = step.work[place];
  const Flow::Node& node = step.flow->nodes[place];
  // Autograd copies a gradient before it changes it.
  if (one.kernel == nullptr) return one.origin.is_backward && step.copies_on_gpu(place);
  if (!node.is_seen() || !one.kernel->has_own_time) return false;
  const bool is_own = one.kernel->library.empty();
  if (is_own && node.seen->arguments != one.work->call->amount) return false;
  // Together they would need so many registers that too few warps remain.
  if (is_own && one.kernel->shape().registers > kMostRegistersOfOwn) return false;
  // Unless it reduces, shared memory serves to exchange elements: a sort, a tile, a transform.
  if (one.kernel->shape().shared_bytes > 0 && !reduces(node)) return false;
  const double floor = node.moved() / step.ceilings().dram(0.5);
  return one.time <= (is_own ? kSlowestOwn : kSlowestOfLibrary) * floor + kTooShortNs;
}

bool is_once_in_order(const Extent& read) {
  return read.uses <= kUsedOnce && read.disorder <= kInOrder;
}

// Whether it takes what the run wrote as that was written, so that no block needs another's.
bool takes_in_step(const Flow::Node& node, std::size_t first_of_run) {
  return std::ranges::all_of(node.reads, [&](const Read* read) {
    const Value& value = *read->value;
    if (!value.writer || *value.writer < first_of_run || read->is_sliver()) return true;
    if (read->extent == nullptr || value.extent == nullptr) return true;
    if (value.slice.bytes() < kSmall * node.moved()) return true;
    return is_once_in_order(*read->extent) && value.extent->disorder <= kInOrder;
  });
}

// The first work to overwrite an input whose neighbouring elements this one's blocks share, as the
// update after a stencil does. In one kernel, the two would race.
std::size_t first_to_race_with(const Flow::Node& node, std::size_t place) {
  std::size_t first = SIZE_MAX;
  for (const Read* read : node.reads) {
    if (read->extent == nullptr || read->slice.bytes() < kSmall * node.moved() ||
        is_once_in_order(*read->extent))
      continue;
    for (const std::size_t writer : read->value->overwriters()) {
      if (writer > place) first = std::min(first, writer);
    }
  }
  return first;
}

bool needs_whole_grid_first(const Flow::Node& node, double largest_read) {
  const auto jumps = [&](const Extent& read) {
    return static_cast<double>(read.bytes) >= kSmall * node.read && read.disorder > kRowByRow;
  };
  return node.seen->has_atomics || (node.read > 0 && node.written * kLongestRow < largest_read) ||
         (reduces(node) && std::ranges::any_of(node.seen->read, jumps));
}

// A loop that launches one kernel on its own result is a benchmark, or steps in time.
bool repeats_launch(const Step& step, std::size_t before, std::size_t place) {
  const StepWork& a = step.work[before];
  const StepWork& b = step.work[place];
  if (a.kernel != b.kernel || b.origin.is_backward || a.work->call->amount != b.work->call->amount)
    return false;
  // A graph's nodes have no lines of their own, and a framework has few kernels for all operations.
  if (a.work->call == b.work->call && !a.kernel->library.empty()) return false;
  const std::uint32_t first = a.work->call->site;
  const std::uint32_t second = b.work->call->site;
  const std::vector<Site>& sites = step.timeline().process->sites;
  // A compiler may unroll the loop. In Python, one line often has several operations.
  const bool is_one_call =
      first == second || (a.origin.line && b.origin.line && !is_python(*b.origin.line) &&
                          sites[first].frames == sites[second].frames);
  return is_one_call && std::ranges::any_of(step.flow->nodes[place].reads, [&](const Read* read) {
           return read->value->writer == before && !read->is_sliver();
         });
}

bool continues(const Step& step, const std::vector<std::size_t>& run, std::size_t place) {
  const StepWork& before = step.work[run.back()];
  const StepWork& one = step.work[place];
  return before.origin.module == one.origin.module &&
         before.origin.is_backward == one.origin.is_backward &&
         before.work->call->stream == one.work->call->stream &&
         !repeats_launch(step, run.back(), place) &&
         takes_in_step(step.flow->nodes[place], run.front());
}

}  // namespace

bool reduces(const Flow::Node& node) { return node.written <= kSmall * node.read; }

std::vector<std::vector<std::size_t>> find_runs(const Step& step,
                                                const std::set<const Work*>& taken) {
  std::vector<std::vector<std::size_t>> runs(1);
  double largest_read = 0;
  std::size_t first_to_race = SIZE_MAX;
  const auto end_run = [&] {
    if (!runs.back().empty()) runs.emplace_back();
    largest_read = 0;
    first_to_race = SIZE_MAX;
  };
  for (std::size_t place = 0; place < step.work.size(); ++place) {
    const StepWork& one = step.work[place];
    const Flow::Node& node = step.flow->nodes[place];
    if (one.follows_timer || place >= first_to_race) end_run();
    const bool is_small_memset = one.kernel == nullptr && node.read == 0 && one.time < kTooShortNs;
    if (is_small_memset) continue;
    if (!one.is_timed || taken.contains(one.work) || !streams(step, place)) {
      end_run();
      continue;
    }
    if (!runs.back().empty() && !continues(step, runs.back(), place)) end_run();
    runs.back().push_back(place);
    largest_read = std::max(largest_read, node.read);
    first_to_race = std::min(first_to_race, first_to_race_with(node, place));
    if (needs_whole_grid_first(node, largest_read)) end_run();
  }
  return runs;
}

}  // namespace bwprobe
