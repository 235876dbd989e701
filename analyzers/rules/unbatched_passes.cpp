#include "analyzers/rules/between_kernels.h"
#include "analyzers/rules/frameworks.h"
#include "analyzers/step/runs.h"

namespace bwprobe::rules {
namespace {

constexpr std::size_t kFewestToBatch = 8;
constexpr std::size_t kLeastBatch = 4;
constexpr double kMostOfItsBytes = 0.9;
// A pass over a batch has more arithmetic, and a larger result.
constexpr double kGrowthOfBatchedPass = 2;

// The start of the one buffer, older than the step, of which a launch makes a small result.
std::optional<std::uint64_t> buffer_passed_over(const Step& step, std::size_t place) {
  const Flow::Node& node = step.flow->nodes[place];
  const StepWork& work = step.work[place];
  if (work.kernel == nullptr || !work.is_timed || work.time < kTooShortNs) return std::nullopt;
  const std::optional<KernelTraffic>& counted = work.kernel->traffic;
  if (node.is_seen() ? !reduces(node) : !counted) return std::nullopt;
  const double bytes = node.is_seen() ? node.read : counted->useful.total();
  for (const Read* read : node.reads) {
    // A write that was not seen is only assumed.
    if (read->value->extent == nullptr && read->slice.bytes() >= kMostOfItsBytes * bytes)
      return read->slice.start;
  }
  return std::nullopt;
}

// For two launches of one kernel whose accesses are unseen. Two buffers of so many bytes cannot lie
// closer together than that, so if no pointer has moved as far, both passed over the same one.
bool point_to_one_large_buffer(const Step& step, std::size_t first, std::size_t place) {
  const std::vector<std::uint64_t>& before = step.flow->nodes[first].seen->pointers;
  const std::vector<std::uint64_t>& after = step.flow->nodes[place].seen->pointers;
  const double bytes = step.work[place].kernel->traffic->useful.total();
  const auto has_stayed_near = [&](std::uint64_t pointer) {
    return std::ranges::any_of(before, [&](std::uint64_t old) {
      return static_cast<double>(std::max(old, pointer) - std::min(old, pointer)) < bytes / 2;
    });
  };
  return before != after && std::ranges::find_first_of(before, after) != before.end() &&
         std::ranges::all_of(after, has_stayed_near);
}

// A benchmark repeats one launch on the same inputs.
bool have_other_inputs(const Flow::Node& one, const Flow::Node& other) {
  return !std::ranges::equal(one.reads, other.reads, [](const Read* a, const Read* b) {
    return a->value == b->value && a->slice.start == b->slice.start;
  });
}

// The most of these passes that need one another's results, through any other work.
std::size_t longest_chain_of(const Step& step, const std::vector<std::size_t>& passes) {
  std::vector<std::size_t> depths(step.work.size());
  for (std::size_t place = 0; place < depths.size(); ++place) {
    for (const Read* read : step.flow->nodes[place].reads) {
      if (const auto writer = read->value->writer; writer && *writer < place && !read->is_sliver())
        depths[place] = std::max(depths[place], depths[*writer]);
    }
    depths[place] += std::ranges::binary_search(passes, place) ? 1 : 0;
  }
  return std::ranges::max(depths);
}

const char* way_to_batch(Framework framework) {
  switch (framework) {
    case Framework::kJax:
      return "use jax.vmap in place of the loop or the lax.map over them, so that one pass serves "
             "them all.";
    case Framework::kNone:
      return "give one launch several of the other inputs at once, as the columns of a matrix.";
    default:
      return "stack the vectors that the loop goes over, and multiply the matrix by them all at "
             "once.";
  }
}

std::vector<Lead> unbatched_passes(const Program& program, const Unclaimed&) {
  const Step* step = followed_step(program);
  if (step == nullptr) return {};
  struct Passes {
    std::vector<std::size_t> places;
    double time = 0;
  };
  std::map<std::uint64_t, Passes> by_buffer;
  std::map<const KernelProfile*, std::size_t> first_unseen;
  for (std::size_t place = 0; place < step->work.size(); ++place) {
    const KernelProfile* kernel = step->work[place].kernel;
    std::optional<std::uint64_t> buffer = buffer_passed_over(*step, place);
    if (buffer) {
      const std::vector<std::size_t>& earlier = by_buffer[*buffer].places;
      if (!earlier.empty() &&
          !have_other_inputs(step->flow->nodes[earlier.back()], step->flow->nodes[place]))
        continue;
    } else if (kernel != nullptr && kernel->traffic && kernel->is_at_ceiling() &&
               !step->flow->nodes[place].is_seen()) {
      // No address is as small as a place, which stands for the buffer here.
      buffer = first_unseen.try_emplace(kernel, place).first->second;
      if (*buffer != place && !point_to_one_large_buffer(*step, *buffer, place)) continue;
    } else {
      continue;
    }
    Passes& passes = by_buffer[*buffer];
    passes.places.push_back(place);
    passes.time += step->work[place].time;
  }
  const auto costliest =
      std::ranges::max_element(by_buffer, {}, [](const auto& entry) { return entry.second.time; });
  if (costliest == by_buffer.end() || costliest->second.places.size() < kFewestToBatch) return {};
  const std::vector<std::size_t>& places = costliest->second.places;
  const bool are_seen = std::ranges::all_of(
      places, [&](std::size_t place) { return step->flow->nodes[place].is_seen(); });
  const std::size_t needed =
      are_seen ? longest_chain_of(*step, places) : places.size() / kLeastBatch;
  if (places.size() < kLeastBatch * needed) return {};
  const double share_left =
      kGrowthOfBatchedPass * static_cast<double>(needed) / static_cast<double>(places.size());
  Avoidable fix;
  fix.is_certain = are_seen;
  fix.time_around = costliest->second.time;
  for (std::size_t i = 0; i < places.size(); ++i) {
    fix.saved[places[i]] = step->work[places[i]].time * (1 - share_left);
    if (i < needed) continue;
    fix.dropped.insert(places[i]);
    fix.bytes += step->flow->nodes[places[i]].read;
  }
  std::optional<Lead> lead = about_step(*step, fix, "one buffer is read again for each item");
  if (!lead) return {};
  lead->finding.evidence[0] +=
      fmt::format(" {} each read the same buffer, for a small result. {}",
                  format_count(places.size(), "launch"),
                  !are_seen ? fmt::format("Whether they need one another's results could not be "
                                          "seen; the gain is for batches of {}.",
                                          kLeastBatch)
                  : needed == 1 ? "None needs another's result."
                                : fmt::format("At most {} need one another's results.", needed));
  lead->finding.fix = way_to_batch(step->timeline().framework);
  return {*lead};
}

}  // namespace

const ProgramRule kUnbatchedPasses{.id = "unbatched-passes",
                                   .check = unbatched_passes,
                                   .needs = {View::kAddresses},
                                   .is_about_the_step = true};

}  // namespace bwprobe::rules
