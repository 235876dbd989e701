#include "analyzers/compare/compare.h"

#include <fmt/format.h>

#include <set>

#include "capture/capture_file.h"
#include "capture/error.h"
#include "cli/commands.h"
#include "cli/comparison_output.h"
#include "cli/output.h"
#include "cli/selection.h"

namespace bwprobe::cli {
namespace {

std::vector<NamedPair> pairs_of(const Options& options) {
  std::vector<NamedPair> pairs;
  for (const std::string& given : options.pairs) {
    const std::size_t equals = given.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == given.size())
      throw InputError(fmt::format("--pair {}: give two kernels' names, as OLD=NEW", given));
    pairs.push_back({given.substr(0, equals), given.substr(equals + 1)});
  }
  return pairs;
}

// A kernel that is selected by one of its two names is selected by the other as well.
Selection selection_with_pairs(const Options& options) {
  Selection selection = selection_of(options);
  if (!selection.is_kernel) return selection;
  std::set<std::string> partners;
  for (const auto& [before, after] : pairs_of(options)) {
    if (selection.is_kernel(before) || selection.is_kernel(after)) partners.insert({before, after});
  }
  selection.is_kernel = [partners, matches = selection.is_kernel](const std::string& name) {
    return partners.contains(name) || matches(name);
  };
  return selection;
}

Side side_of(const std::string& file, const Analysis& analysis, const std::string& own_range,
             Options options) {
  if (!own_range.empty()) options.range = own_range;
  const Selection selection = selection_with_pairs(options);
  const auto base = [](const std::string& path) {
    return std::filesystem::path(path).filename().string();
  };
  const std::vector<std::string>& files = options.operands;
  const bool needs_folder =
      files.front() != files.back() && base(files.front()) == base(files.back());
  const std::string name = needs_folder ? file : base(file);
  try {
    require_a_match(analysis, selection, options);
    return {options.range.empty() ? name : fmt::format("{} in {}", options.range, name),
            diagnose_selection(analysis, selection, options)};
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file, error.what()));
  }
}

// One capture is in memory at a time.
std::pair<Side, Side> sides_of(const Options& options) {
  std::vector<Side> sides;
  for (const std::string& file : options.operands) {
    const Capture capture = load_capture(file);
    const Analysis analysis(capture);
    if (sides.empty()) sides.push_back(side_of(file, analysis, options.before_range, options));
    if (&file == &options.operands.back())
      sides.push_back(side_of(file, analysis, options.after_range, options));
  }
  return {std::move(sides[0]), std::move(sides[1])};
}

}  // namespace

int compare(const Options& options) {
  const std::string format = format_of(options);
  const Gate gate(options);
  const std::vector<NamedPair> pairs = pairs_of(options);
  const bool has_two_ranges = !options.before_range.empty() && !options.after_range.empty();
  if (options.operands.size() != 2 && !(options.operands.size() == 1 && has_two_ranges)) {
    throw InputError(
        "give two captures, BEFORE and AFTER, or one with --before-range and --after-range");
  }
  auto [before, after] = sides_of(options);
  Comparison comparison =
      bwprobe::compare(std::move(before), std::move(after), pairs, gate.accepted());
  add_slowdown(comparison, gate.accepted());
  return deliver_comparison(comparison, format, gate, options);
}

}  // namespace bwprobe::cli
