#include "analyzers/step/origin.h"

#include "analyzers/step/backward.h"
#include "text/names.h"

namespace bwprobe {
namespace {

// Where no operators were seen, as in a capture of 0.2.
void match_by_bytes(const Flow& flow, std::vector<Origin>& origins) {
  const auto next = [&](std::size_t from, bool is_backward) {
    while (from < origins.size() && origins[from].is_backward != is_backward) ++from;
    return from;
  };
  for (std::size_t forward = 0, end = 0; forward < origins.size(); forward = end) {
    const std::size_t backward = next(forward, true);
    end = next(backward, false);
    const auto matches = match_to_forward(flow, forward, backward, end);
    // Work without a match goes with the work before it.
    const Origin* served = nullptr;
    for (std::size_t place = backward; place < end; ++place) {
      if (const auto& match = matches[place - backward]) served = &origins[*match];
      if (served != nullptr)
        origins[place] = {origins[place].line, served->model, served->module, served->layer, true};
    }
  }
}

// Autograd gives a gradient the number of the last operator that began with it. One that only made
// a view launched nothing, and goes with the operator before it.
void match_by_numbers(std::span<const CallInOp* const> ops, std::vector<Origin>& origins) {
  std::map<std::int64_t, std::size_t> forward;
  for (std::size_t place = 0; place < ops.size(); ++place) {
    if (ops[place] != nullptr && !ops[place]->is_backward && !origins[place].is_backward &&
        ops[place]->sequence >= 0)
      forward[ops[place]->sequence] = place;
  }
  const Origin* served = nullptr;
  for (std::size_t place = 0; place < ops.size() && !forward.empty(); ++place) {
    const CallInOp* op = ops[place];
    if (op != nullptr && op->is_backward && op->sequence >= 0) {
      const auto next = forward.upper_bound(op->sequence);
      served = next == forward.begin() ? nullptr : &origins[std::prev(next)->second];
    } else if (!origins[place].is_backward) {
      served = nullptr;
    }
    // Adding up gradients has no number, and goes with the work before it.
    if (served != nullptr) (origins[place] = *served).is_backward = true;
  }
}

}  // namespace

std::string owner_of(const Origin& origin) {
  if (!origin.module.empty()) return origin.module;
  const Location at = origin.line.value_or(Location{});
  return at.function + '\n' + at.file + ':' + std::to_string(at.line);
}

std::vector<Origin> origins_of(const Repeats& repeats, const StepOperators& operators,
                               const Flow* flow) {
  const Timeline& timeline = repeats.timeline();
  std::vector<Origin> origins;
  const Call* from_python = nullptr;
  for (const Work* work : repeats.step(repeats.first_warm)) {
    const Call& call = *work->call;
    Origin& origin = origins.emplace_back(Origin{timeline.location_of(call.site)});
    if (call.site != kNoIndex) {
      const Site& site = timeline.process->sites[call.site];
      origin = {origin.line, site.model, site.module, site.layer};
    }
    if (origin.line && is_python(*origin.line)) {
      from_python = &call;
    } else if (!origin.line && from_python != nullptr && from_python->thread != call.thread) {
      origin.line = timeline.location_of(from_python->site);
      // JAX has threads of its own too, for its copies.
      origin.is_backward = timeline.process->sites[from_python->site].library != "JAX";
    }
  }
  if (!operators.calls.empty()) {
    match_by_numbers(operators.by_place, origins);
  } else if (flow != nullptr) {
    match_by_bytes(*flow, origins);
  }
  return origins;
}

}  // namespace bwprobe
