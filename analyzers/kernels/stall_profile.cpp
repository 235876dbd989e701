#include "analyzers/kernels/stall_profile.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "capture/library_code.h"

namespace bwprobe {
namespace {

// An unrolled matrix product waits for a load about a thousand instructions later.
constexpr std::size_t kLongestSearch = 2048;
constexpr std::size_t kMostOrigins = 16;
constexpr int kDeepestCall = 4;

bool leaves_the_sm(OpKind kind) {
  return (kind >= OpKind::kLoad && kind <= OpKind::kLocalStore) || kind == OpKind::kArrival;
}

bool writes(const Op& op) {
  return op.kind == OpKind::kStore || op.kind == OpKind::kAtomic || op.kind == OpKind::kLocalStore;
}

bool falls_through(const Op& op) {
  return op.is_conditional ||
         (op.kind != OpKind::kBranch && op.kind != OpKind::kExit && op.kind != OpKind::kReturn);
}

}  // namespace

StallProfile::StallProfile(const StallSample& sample, double warp_instructions,
                           const std::map<std::uint32_t, double>& costs)
    : sample_(&sample),
      sampled_ops_(ops().size()),
      executions_(ops().size()),
      visited_in_(ops().size()) {
  for (std::uint32_t i = 0; i < ops().size(); ++i) {
    const Op& op = ops()[i];
    if (op.jump == 0) continue;
    jumps_to_.emplace(i + op.jump, i);
    if (op.kind == OpKind::kCall) calls_[i + op.jump].push_back(i);
  }
  const std::vector<std::uint32_t> far_calls = find_far_calls();
  const double in_callees = far_calls.empty() ? 0 : static_cast<double>(sample.in_callees);
  double all = in_callees;
  for (const StallCount& count : sample.counts) all += static_cast<double>(count.samples);
  const double share_in_callees = in_callees / std::max(all, 1.0);
  count_executions((1 - share_in_callees) * warp_instructions);
  for (std::uint32_t i = 0; i < ops().size(); ++i) {
    if (const CodePlace* place = place_of(i); place != nullptr && !place->location.function.empty())
      ++inlined_lengths_[{place->location.function, place->location.line}];
  }
  for (auto& [start, calls] : calls_) {
    std::ranges::stable_sort(calls, std::greater(), [&](std::uint32_t i) { return executions(i); });
    calls.resize(std::min(calls.size(), kMostOrigins));
  }
  // A warp that is passed over waits for whatever the others run.
  double passed_over = 0;
  for (const StallCount& count : sample.counts) {
    if (count.samples == 0) continue;
    const double share = static_cast<double>(count.samples) / all;
    if (count.stall == Stall::kNotSelected) {
      passed_over += share;
    } else {
      lead_back(count, share, costs);
    }
  }
  const double instructions = std::reduce(executions_.begin(), executions_.end());
  for (std::uint32_t i = 0; i < ops().size(); ++i)
    waits_.push_back({i, Wait::For::kIssue, passed_over * executions(i) / instructions});
  double far_executions = 0;
  for (const std::uint32_t call : far_calls) far_executions += executions(call);
  for (const std::uint32_t call : far_calls)
    waits_.push_back(
        {call, Wait::For::kResult, share_in_callees * executions(call) / far_executions});
}

// Those whose function has no samples of its own, so that they stand for it.
std::vector<std::uint32_t> StallProfile::find_far_calls() {
  std::vector<std::uint32_t> calls;
  if (sample_->in_callees == 0 || sample_->counts.empty()) return calls;
  const std::uint32_t end = std::ranges::max(sample_->counts, {}, &StallCount::op).op + 1;
  for (std::uint32_t i = 0; i < end; ++i) {
    if (ops()[i].kind == OpKind::kCall && (ops()[i].jump == 0 || i + ops()[i].jump >= end))
      calls.push_back(i);
  }
  if (!calls.empty()) sampled_ops_ = end;
  return calls;
}

// A warp is "selected" once for each instruction. The mean over straight code evens out chance.
void StallProfile::count_executions(double warp_instructions) {
  constexpr double kSamplesOfUnseenCode = 1e-3;
  double all = 0;
  for (const StallCount& count : sample_->counts) {
    if (count.stall != Stall::kSelected) continue;
    executions_[count.op] += static_cast<double>(count.samples);
    all += static_cast<double>(count.samples);
  }
  const double scale = std::max(warp_instructions, 1.0) / std::max(all, 1.0);
  auto first = executions_.begin();
  for (std::uint32_t end = 1; end <= ops().size(); ++end) {
    const OpKind kind = ops()[end - 1].kind;
    const bool is_last = end == ops().size() || jumps_to_.contains(end) ||
                         (kind >= OpKind::kBranch && kind <= OpKind::kExit);
    if (!is_last) continue;
    const auto last = executions_.begin() + end;
    const double mean = std::reduce(first, last) / static_cast<double>(last - first);
    std::fill(first, last, scale * std::max(mean, kSamplesOfUnseenCode));
    first = last;
  }
}

template <class Wanted, class EndsPath>
std::vector<std::uint32_t> StallProfile::search_back(std::uint32_t op, Wanted wanted,
                                                     EndsPath ends_path) {
  ++searches_;
  std::vector<std::uint32_t> found;
  std::vector<std::uint32_t> queue = {op};
  std::size_t budget = kLongestSearch;
  const auto visit = [&](std::uint32_t before) {
    --budget;
    if (std::exchange(visited_in_[before], searches_) == searches_) return;
    if (wanted(ops()[before])) found.push_back(before);
    if (!ends_path(ops()[before])) queue.push_back(before);
  };
  for (std::size_t next = 0; next < queue.size() && budget > 0; ++next) {
    const std::uint32_t at = queue[next];
    if (at > 0 && falls_through(ops()[at - 1])) visit(at - 1);
    for (auto [jump, end] = jumps_to_.equal_range(at); jump != end && budget > 0; ++jump)
      visit(jump->second);
  }
  return found;
}

void StallProfile::lead_back(const StallCount& count, double share,
                             const std::map<std::uint32_t, double>& costs) {
  using enum Wait::For;
  std::vector<std::uint32_t> awaited;
  const auto add_nearest = [&](auto is_wanted) {
    awaited = search_back(count.op, is_wanted, is_wanted);
  };
  switch (count.stall) {
    case Stall::kLongScoreboard:
    case Stall::kShortScoreboard:
      for (unsigned board = 1; board <= ops()[count.op].waits_for; board <<= 1) {
        if ((ops()[count.op].waits_for & board) == 0) continue;
        const auto holds = [&](const Op& op) {
          return ((op.result_holds | op.operands_hold) & board) != 0 &&
                 leaves_the_sm(op.kind) == (count.stall == Stall::kLongScoreboard);
        };
        const auto frees = [&](const Op& op) { return (op.waits_for & board) != 0; };
        std::ranges::copy(search_back(count.op, holds, frees), std::back_inserter(awaited));
      }
      break;
    case Stall::kBarrier:
      add_nearest([](const Op& op) { return op.kind == OpKind::kBarrier; });
      break;
    case Stall::kMembar:
      add_nearest([](const Op& op) { return op.kind == OpKind::kFence; });
      break;
    case Stall::kSleeping:
      add_nearest(
          [](const Op& op) { return op.kind == OpKind::kSleep || op.kind == OpKind::kArrival; });
      break;
    case Stall::kDrain:
      // It is charged to the instruction after the exit.
      awaited = search_back(
          count.op - (count.op > 0 && ops()[count.op - 1].kind == OpKind::kExit ? 1 : 0), writes,
          writes);
      break;
    case Stall::kLgThrottle:
    case Stall::kTexThrottle:
      return waits_.push_back({count.op, kMemoryQueue, share});
    case Stall::kMioThrottle:
      return waits_.push_back({count.op, kSharedQueue, share});
    case Stall::kNoInstruction:
      return waits_.push_back({count.op, kFetch, share});
    default:
      return waits_.push_back({count.op, kIssue, share});
  }
  if (awaited.empty()) return waits_.push_back({count.op, kIssue, share});
  const auto weight = [&](std::uint32_t op) {
    const auto cost = costs.find(op);
    return executions(op) * (cost == costs.end() ? 1 : cost->second);
  };
  std::ranges::stable_sort(awaited, std::greater(), weight);
  awaited.resize(std::min(awaited.size(), kMostOrigins));
  double all = 0;
  for (const std::uint32_t op : awaited) all += weight(op);
  for (const std::uint32_t op : awaited) waits_.push_back({op, kResult, share * weight(op) / all});
}

const CodePlace* StallProfile::place_of(std::uint32_t op) const {
  const auto next = std::ranges::upper_bound(sample_->places, op, {}, &CodePlace::first_op);
  return next == sample_->places.begin() ? nullptr : &*std::prev(next);
}

bool StallProfile::is_deep_in_library(std::uint64_t op) const {
  // More than the unrolled copies of a load or a conversion come to.
  constexpr std::uint32_t kLongestWrapper = 128;
  const CodePlace* place = op < ops().size() ? place_of(static_cast<std::uint32_t>(op)) : nullptr;
  if (place == nullptr || place->location.function.empty()) return false;
  return !place->location.has_line() ||
         inlined_lengths_.at({place->location.function, place->location.line}) > kLongestWrapper;
}

double StallProfile::executions_of(OpKind kind) const {
  double sum = 0;
  for (std::uint32_t op = 0; op < ops().size(); ++op)
    sum += ops()[op].kind == kind ? executions(op) : 0;
  return sum;
}

bool StallProfile::is_in_subroutine(std::uint32_t op) const {
  const CodePlace* place = place_of(op);
  return place != nullptr && !place->location.function.empty() && !place->location.has_line();
}

std::vector<StallProfile::Origin> StallProfile::origins(std::uint32_t op) const {
  struct Frame {
    std::uint32_t op;
    std::string_view callee;
    double share;
    int depth;
  };
  std::vector<Origin> found;
  for (std::vector<Frame> frames = {{op, {}, 1, 0}}; !frames.empty();) {
    const Frame frame = frames.back();
    frames.pop_back();
    const CodePlace* place = place_of(frame.op);
    const std::string_view callee = place == nullptr || place->location.function.empty()
                                        ? frame.callee
                                        : place->location.function;
    const auto next = calls_.upper_bound(frame.op);
    if ((place != nullptr && is_users(place->location)) || next == calls_.begin() ||
        frame.depth == kDeepestCall || found.size() + frames.size() > kMostOrigins) {
      found.push_back({place, callee, frame.share});
      continue;
    }
    const std::vector<std::uint32_t>& calls = std::prev(next)->second;
    double all = 0;
    for (const std::uint32_t call : calls) all += executions(call);
    for (const std::uint32_t call : calls)
      frames.push_back({call, callee, frame.share * executions(call) / all, frame.depth + 1});
  }
  return found;
}

}  // namespace bwprobe
