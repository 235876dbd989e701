#include "analyzers/step/loops.h"

namespace bwprobe {
namespace {

constexpr std::size_t kFewestRoundsOfOperators = 6;
constexpr std::size_t kLongestRound = 1024;

// Equal for one operator on one line.
std::vector<std::size_t> tokens_of(const Step& step) {
  std::map<std::tuple<std::string_view, std::uint32_t, std::uint32_t>, std::size_t> numbers;
  std::vector<std::size_t> tokens;
  for (const OpCall& call : step.operators.calls) {
    const Origin& origin = step.work[call.places[0]].origin;
    const std::uint32_t line = call.is_backward || !origin.line ? 0 : origin.line->line;
    tokens.push_back(
        numbers
            .try_emplace({call.op->name, line, line == 0 ? 0 : origin.model.line}, numbers.size())
            .first->second);
  }
  return tokens;
}

bool is_inside_operator(const Step& step, const OpCall& call) {
  const CallInOp* first = step.operators.by_place[call.places[0]];
  return first == nullptr || first->continued > 0;
}

// For one of the loop's operators, and its like in an earlier round.
void compare_operands(const TensorOp& op, const TensorOp& earlier, OpLoop& loop) {
  const auto rank_of = [](const TensorOp& one) {
    return one.operands.empty() ? 0 : one.operands[0].sizes.size();
  };
  loop.has_one_rank = loop.has_one_rank && rank_of(op) == rank_of(earlier);
  loop.has_one_shape = loop.has_one_shape && std::ranges::equal(op.operands, earlier.operands, {},
                                                                &Operand::sizes, &Operand::sizes);
}

// `marks` are the calls of an operator that every round has. A round may have others before it,
// and begins where the program last went back to an earlier line.
std::optional<OpLoop> loop_through(const Step& step, const std::vector<std::size_t>& tokens,
                                   std::span<const std::size_t> marks) {
  const std::vector<OpCall>& calls = step.operators.calls;
  const auto line_of = [&](std::size_t call) {
    const std::optional<Location>& line = step.work[calls[call].places[0]].origin.line;
    return line ? line->line : 0;
  };
  std::vector<std::size_t> cuts;
  for (std::size_t i = 1; i < marks.size(); ++i) {
    std::size_t& cut = cuts.emplace_back(marks[i]);
    while (cut > marks[i - 1] + 1 && line_of(cut - 1) < line_of(cut)) --cut;
  }
  OpLoop loop{.calls = std::span(calls).first(cuts.back()).subspan(cuts[0]),
              .round = std::span(calls).first(cuts[1]).subspan(cuts[0]),
              .has_branches = true};
  std::map<std::size_t, const TensorOp*> examples;  // By token.
  for (std::size_t i = cuts[0]; i < cuts.back(); ++i) {
    const TensorOp& example = *examples.try_emplace(tokens[i], calls[i].op).first->second;
    compare_operands(*calls[i].op, example, loop);
  }
  for (const std::size_t cut : cuts) {
    if (is_inside_operator(step, calls[cut])) return std::nullopt;
    loop.starts.push_back(calls[cut].places[0]);
  }
  return std::ranges::is_sorted(loop.starts) ? std::optional(loop) : std::nullopt;
}

std::optional<OpLoop> as_loop(const Step& step, std::span<const OpCall> calls, std::size_t period) {
  OpLoop loop{calls.first(calls.size() / period * period), calls.first(period)};
  // It then only mirrors a loop of forward's.
  if (std::ranges::all_of(loop.round, &OpCall::is_backward)) return std::nullopt;
  for (std::size_t i = 0; i < loop.calls.size(); ++i) {
    compare_operands(*calls[i].op, *calls[i % period].op, loop);
    if (i % period != 0) continue;
    if (is_inside_operator(step, calls[i])) return std::nullopt;
    loop.starts.push_back(calls[i].places[0]);
  }
  loop.starts.push_back(loop.calls.back().places.back() + 1);
  return std::ranges::is_sorted(loop.starts) ? std::optional(loop) : std::nullopt;
}

}  // namespace

std::vector<OpLoop> find_loops(const Step& step) {
  const std::vector<std::size_t> tokens = tokens_of(step);
  std::vector<OpLoop> loops;
  std::set<std::pair<std::size_t, std::size_t>> known;
  for (std::size_t period = 1; period <= kLongestRound; ++period) {
    for (std::size_t first = 0, end = period; end < tokens.size(); first = ++end - period) {
      while (end < tokens.size() && tokens[end] == tokens[end - period]) ++end;
      if (end - first < kFewestRoundsOfOperators * period || !known.emplace(first, end).second)
        continue;
      if (std::optional<OpLoop> loop =
              as_loop(step, std::span(step.operators.calls).first(end).subspan(first), period))
        loops.push_back(std::move(*loop));
    }
  }
  std::ranges::reverse(loops);
  return loops;
}

std::vector<OpLoop> find_branching_loops(const Step& step) {
  constexpr std::size_t kFewestRounds = 16;
  constexpr std::size_t kLongestBranchingRound = 128;
  // Each costs a pass over the step.
  constexpr std::size_t kMostTried = 64;
  const std::vector<std::size_t> tokens = tokens_of(step);
  std::vector<std::vector<std::size_t>> runs;
  std::map<std::size_t, std::size_t> latest_run;  // By token.
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (step.operators.calls[i].is_backward) continue;
    auto [run, is_new] = latest_run.try_emplace(tokens[i], runs.size());
    if (is_new || i - runs[run->second].back() > kLongestBranchingRound) {
      run->second = runs.size();
      runs.emplace_back();
    }
    runs[run->second].push_back(i);
  }
  std::ranges::stable_sort(runs, std::greater(), &std::vector<std::size_t>::size);
  std::vector<OpLoop> loops;
  for (const std::vector<std::size_t>& marks :
       std::span(runs).first(std::min(runs.size(), kMostTried))) {
    if (marks.size() < kFewestRounds) break;
    if (std::optional<OpLoop> loop = loop_through(step, tokens, marks))
      loops.push_back(std::move(*loop));
  }
  return loops;
}

std::optional<OpLoop> loop_of_steps(const Step& step) {
  const std::size_t length = step.work.size();
  if (step.flow->nodes.size() < 2 * length || step.repeats.is_uneven) return std::nullopt;
  return OpLoop{step.operators.calls,
                step.operators.calls,
                {0, length, 2 * length},
                !step.operators.has_changing_shapes};
}

}  // namespace bwprobe
