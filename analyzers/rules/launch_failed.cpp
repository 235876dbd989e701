#include "analyzers/rules/wording.h"
#include "text/names.h"

namespace bwprobe::rules {
namespace {

struct Limit {
  std::string broken;
  std::string fix;
};

std::optional<Limit> broken_dimension(const char* what, const Dim3& asked, const Dim3& most,
                                      const char* fix) {
  for (const auto& [axis, size, limit] :
       {std::tuple('x', asked.x, most.x), {'y', asked.y, most.y}, {'z', asked.z, most.z}}) {
    if (size == 0)
      return Limit{fmt::format("{}.{} is 0", what, axis),
                   "round the block count up, and skip the launch when there is no work."};
    if (size > limit)
      return Limit{fmt::format("{}.{} is {}, and the limit is {}", what, axis, size, limit), fix};
  }
  return std::nullopt;
}

Limit broken_limit(const LaunchFailure& failure, const Device& device) {
  const std::uint64_t threads = failure.block.count();
  if (!device.name.empty()) {
    if (threads > device.threads_per_block) {
      return {fmt::format("a block has {} threads, and the limit is {}", threads,
                          device.threads_per_block),
              "use smaller blocks, and more of them."};
    }
    if (auto limit = broken_dimension("block", failure.block, device.max_block,
                                      "put the long dimension in block.x."))
      return *limit;
    if (auto limit = broken_dimension("grid", failure.grid, device.max_grid,
                                      "put the long dimension in grid.x, or loop over it."))
      return *limit;
  }
  if (failure.max_threads > 0 && threads > failure.max_threads) {
    return {fmt::format("a block has {} threads, and this kernel, with {} registers a thread and "
                        "its launch bounds, can have {}",
                        threads, failure.registers, failure.max_threads),
            "use smaller blocks, or give the kernel __launch_bounds__ for this size."};
  }
  if (failure.max_shared_bytes > 0 && failure.shared_bytes > failure.max_shared_bytes) {
    return {fmt::format("a block asks for {} bytes of shared memory, and the limit is {}",
                        failure.shared_bytes, failure.max_shared_bytes),
            "ask for less, or raise cudaFuncAttributeMaxDynamicSharedMemorySize with "
            "cudaFuncSetAttribute."};
  }
  if (failure.error.find("NO_BINARY") != std::string::npos)
    return {"it has no code for this GPU", "compile with -arch=native."};
  if (failure.error == "CUDA_ERROR_INVALID_HANDLE" ||
      failure.error == "cudaErrorInvalidDeviceFunction") {
    return {
        "its kernel or its stream is not valid",
        "launch a __global__ function built for this GPU, on a live stream of the current device."};
  }
  if (failure.error.find("ILLEGAL") != std::string::npos ||
      failure.error.find("MISALIGNED") != std::string::npos) {
    return {"an earlier kernel faulted on the GPU",
            "run the program under compute-sanitizer to find the faulting line."};
  }
  return {"", "see what the error means for this launch."};
}

struct Failures {
  const Call* first = nullptr;
  std::uint64_t count = 0;
  bool checked = false;
};

std::map<std::uint64_t, Failures> failures_in(const Scope& scope, const Timeline& timeline) {
  std::map<std::uint64_t, Failures> failures;
  for (const Work& work : timeline.work) {
    if (work.call->kind != CallKind::kFailedLaunch || !scope.covers(timeline, work.range)) continue;
    Failures& entry = failures[work.call->amount];
    if (entry.count++ == 0) entry.first = work.call;
  }
  if (failures.empty()) return failures;
  // The runtime keeps the last error of each thread until it is asked for.
  std::map<std::uint32_t, Time> last_check;
  for (const Call& call : timeline.process->calls) {
    if (call.kind == CallKind::kErrorCheck) last_check[call.thread] = call.start;
  }
  for (auto& [index, entry] : failures)
    entry.checked = last_check[entry.first->thread] >= entry.first->start;
  return failures;
}

// Only the very last round is empty. A count that is rounded down comes to 0 with work left: for
// many rounds, unless the program stops there, or halves its work each time.
bool ends_a_shrinking_loop(const Timeline& timeline, const LaunchFailure& failure,
                           const Failures& failures) {
  constexpr std::size_t kFewestRounds = 8;
  if (failure.grid.count() != 0 || failures.count > 1 || failures.checked) return false;
  const Process& process = *timeline.process;
  std::vector<std::uint64_t> blocks;
  for (const Work& work : timeline.work) {
    if (work.call < failures.first && work.call->site == failures.first->site &&
        work.kernel_count > 0)
      blocks.push_back(process.shapes[work.kernels(process)[0].shape].grid.count());
  }
  return blocks.size() >= kFewestRounds && blocks.front() > 1 && blocks.rbegin()[1] == 1 &&
         std::ranges::is_sorted(blocks, std::greater());
}

Lead describe(const Scope& scope, const Timeline& timeline, std::uint64_t index,
              const Failures& failures) {
  const LaunchFailure& failure = timeline.process->launch_failures[index];
  const std::string name = failure.name.empty() ? "a kernel" : kernel_name(failure.name);
  const Limit limit = broken_limit(failure, timeline.first_device());
  Lead lead{
      {.severity = Severity::kError,
       .title = fmt::format("launch of {} failed", name),
       .kernel = name,
       .location = timeline.location_of(failures.first->site),
       .evidence = {fmt::format("{} failed with {}{}{}. {}", format_count(failures.count, "launch"),
                                failure.error, limit.broken.empty() ? "" : ": ", limit.broken,
                                failures.checked ? "The program saw the error."
                                                 : "The program never called cudaGetLastError().")},
       .fix = limit.fix + (failures.checked ? "" : " Call cudaGetLastError() after each launch."),
       .measurements = {{"failed_launches", failures.count}}}};
  if (ends_a_shrinking_loop(timeline, failure, failures)) {
    doubt(lead, Severity::kNote,
          "Its grids had shrunk to one block, so no work may have been left.");
    return lead;
  }
  for (const Claim* claim : scope.claims) {
    if (&claim->facts->timeline() != &timeline ||
        !claim->facts->kinds.contains(kFailedLaunchKind + index))
      continue;
    if (lead.corrections.empty())
      lead.finding.evidence.push_back(quoted_figure(*claim) +
                                      " That times launches that never ran.");
    lead.corrections.push_back({claim, std::nullopt});
  }
  const bool ran_otherwise =
      std::ranges::count(timeline.process->shapes, failure.name, &KernelShape::name) > 0;
  // A tuner that tries a shape and moves on is doing as it should. One that looks at the launch's
  // return value cannot be seen to.
  if (ran_otherwise && lead.corrections.empty()) {
    lead.finding.severity = failures.checked ? Severity::kNote : Severity::kWarning;
    lead.finding.is_certain = failures.checked;
  }
  return lead;
}

std::vector<Lead> launch_failed(const Program& program, const Unclaimed&) {
  constexpr std::size_t kMostLeads = 64;
  std::vector<Lead> leads;
  for (const Timeline* timeline : program.timelines) {
    for (const auto& [index, failures] : failures_in(program, *timeline)) {
      if (leads.size() < kMostLeads &&
          program.selects(timeline->process->launch_failures[index].name))
        leads.push_back(describe(program, *timeline, index, failures));
    }
  }
  return leads;
}

}  // namespace

const ProgramRule kLaunchFailed{.id = "launch-failed", .check = launch_failed};

}  // namespace bwprobe::rules
