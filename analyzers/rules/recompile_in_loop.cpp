#include <utility>

#include "analyzers/ops/operands.h"
#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

// A test may go through a handful of types.
constexpr std::size_t kFewestVersions = 8;
// Whoever tunes a kernel launches each version more often, to time it.
constexpr std::uint64_t kMostLaunchesOfAVersion = 4;

// New code for a kernel that had run before.
struct Reloads {
  const Work* last = nullptr;  // The launch that followed.
  std::vector<Interval> waits;
  std::uint64_t launches = 0;
};

std::map<std::string_view, Reloads> reloads_in(const HotRegion& region) {
  const Timeline& timeline = region.timeline();
  std::map<std::string_view, Reloads> by_kernel;
  std::set<std::string_view> launched;
  auto call = timeline.process->calls.begin();
  Time previous_end = 0;
  for (const Work& work : timeline.work) {
    // A library may clear its scratch between loading a kernel and launching it.
    if (work.kernel_count == 0) continue;
    bool was_loaded = false;
    for (; &*call != work.call; ++call)
      was_loaded = was_loaded || call->kind == CallKind::kLoadModule;
    const Time from = std::exchange(previous_end, work.call->end());
    if (work.kernel_count != 1) continue;
    const std::string_view name = region.index->profile_of(work.first_kernel).shape().name;
    const bool ran_before = !launched.insert(name).second;
    if (!ran_before || !region.intervals.contains(work.call->end())) continue;
    Reloads& reloads = by_kernel[name];
    ++reloads.launches;
    if (!was_loaded) continue;
    reloads.last = &work;
    reloads.waits.push_back({from, work.call->end()});
  }
  return by_kernel;
}

const char* fix_for(const KernelProfile& kernel, const Finding& finding) {
  const Timeline& timeline = *kernel.timeline;
  const CallInOp* call = kernel.in_operator.call;
  if (call != nullptr && has_in_name(timeline.process->tensor_ops[call->op], {"cudnn_attention"}))
    return "cuDNN makes new attention kernels for each length: call "
           "torch.backends.cuda.enable_cudnn_sdp(False) once.";
  if (timeline.framework == Framework::kJax || kernel.library == "cuDNN")
    return "pad the inputs to a few fixed sizes, and pass any number that changes as an array.";
  return is_in_python(finding)
             ? "pass what changes as an ordinary argument: in Triton, not as a tl.constexpr; with "
               "torch.compile, set dynamic=True."
             : "pass what changes as an argument, not as part of the code, and load the module "
               "once.";
}

std::vector<Lead> recompile_in_loop(const Program& program, const Unclaimed& unclaimed) {
  std::vector<Lead> leads;
  for (const HotRegion& region : program.regions) {
    const Timeline& timeline = region.timeline();
    if (std::ranges::count(timeline.process->calls, CallKind::kLoadModule, &Call::kind) == 0)
      continue;
    for (auto& [name, reloads] : reloads_in(region)) {
      const std::size_t count = reloads.waits.size();
      if (count < kFewestVersions || reloads.launches > kMostLaunchesOfAVersion * count) continue;
      const IntervalSet waits = IntervalSet(std::move(reloads.waits)).without(timeline.gpu_busy);
      // The region leaves out what the driver compiles, as something that happens once.
      const auto in_driver = static_cast<double>(waits.overlap(timeline.compilation));
      const auto on_host = static_cast<double>(waits.overlap(region.intervals));
      const Gain gain{region.length() + in_driver, std::max(region.length() - on_host, 1.0)};
      if (gain.factor() < kWorthwhile) continue;
      Lead lead{about_region(region, "compiling inside a loop", *reloads.last->call, gain)};
      lead.finding = with_kernel(std::move(lead.finding),
                                 &region.index->profile_of(reloads.last->first_kernel));
      lead.finding.evidence = {fmt::format(
          "New code for {} is built and loaded {} times, and the GPU waits {} for each.",
          *lead.finding.kernel, count,
          format_time((in_driver + on_host) / static_cast<double>(count)))};
      lead.finding.fix =
          fix_for(region.index->profile_of(reloads.last->first_kernel), lead.finding);
      lead.finding.measurements = {{"compilations", count},
                                   {"idle_seconds", (in_driver + on_host) / 1e9}};
      for (const Claim* claim : unclaimed.claims) {
        const Window& window = *claim->facts->window;
        if (window.index == region.index &&
            waits.overlap(window.spans.front()->start, window.spans.back()->end) > 0)
          lead.explained_spans.push_back(claim->facts);
      }
      leads.push_back(std::move(lead));
    }
  }
  return leads;
}

}  // namespace

const ProgramRule kRecompileInLoop{.id = "recompile-in-loop",
                                   .check = recompile_in_loop,
                                   .shows_in = &Interruptions::module_loads};

}  // namespace bwprobe::rules
