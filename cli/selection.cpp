#include "cli/selection.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <regex.h>

#include <filesystem>
#include <memory>

#include "analyzers/text/operations.h"
#include "capture/error.h"

namespace bwprobe::cli {
namespace {

constexpr std::size_t kMostListed = 8;

std::string some_kernels(const Analysis& analysis, const std::string& range) {
  const Selection all{range};
  std::vector<std::string> names;
  for (const KernelProfile* kernel : analysis.scope_of(all).kernels) {
    std::string name = name_with_operation(kernel->name, kernel->operation());
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    if (names.size() == kMostListed) break;
  }
  return names.empty() ? "no kernel ran"
                       : fmt::format("those with most time: {}", fmt::join(names, ", "));
}

}  // namespace

void require_a_match(const Analysis& analysis, const Selection& selection, const Options& options) {
  const Scope scope = analysis.scope_of(selection);
  std::set<std::string> ranges;
  bool has_work = false;
  for (const Timeline* timeline : scope.timelines) {
    std::vector<bool> is_used(timeline->ranges.size());
    for (const Work& work : timeline->work) is_used[work.range] = true;
    for (std::uint32_t range = 0; range < is_used.size(); ++range) {
      has_work = has_work || (is_used[range] && scope.covers(*timeline, range));
      if (is_used[range] && range != 0 && ranges.size() < kMostListed)
        ranges.insert(timeline->ranges[range].path);
    }
  }
  if (!has_work && options.range.empty())
    throw RecordingError("the capture holds no GPU work, so there is nothing to diagnose");
  if (!has_work) {
    throw InputError(fmt::format(
        "no GPU work is in an NVTX range named {}; {}", options.range,
        ranges.empty() ? "the program has no ranges"
                       : fmt::format("some ranges with work: {}", fmt::join(ranges, ", "))));
  }
  const auto has_selected_failure = [&](const Timeline* timeline) {
    return std::ranges::any_of(
        timeline->process->launch_failures,
        [&](const LaunchFailure& failure) { return scope.selects(failure.name); });
  };
  if (selection.is_kernel && scope.kernels.empty() &&
      std::ranges::none_of(scope.timelines, has_selected_failure)) {
    throw InputError(fmt::format("no kernel's name matches {}; {}", options.kernel,
                                 some_kernels(analysis, selection.range)));
  }
}

Selection selection_of(const Options& options) {
  Selection selection{options.range};
  if (options.kernel.empty()) return selection;
  // Not std::regex, whose recursion overflows the stack on the longest template names.
  auto compiled = std::make_unique<regex_t>();
  if (const int error = regcomp(compiled.get(), options.kernel.c_str(), REG_EXTENDED | REG_NOSUB);
      error != 0) {
    std::array<char, 128> reason{};
    regerror(error, compiled.get(), reason.data(), reason.size());
    throw InputError(
        fmt::format("--kernel {} is not a regular expression: {}", options.kernel, reason.data()));
  }
  const std::shared_ptr<regex_t> pattern(compiled.release(), [](regex_t* old) {
    regfree(old);
    delete old;
  });
  selection.is_kernel = [pattern](const std::string& name) {
    return regexec(pattern.get(), name.c_str(), 0, nullptr, 0) == 0;
  };
  return selection;
}

void apply_source_root(Recording& recording, const Options& options) {
  if (!options.source_root.empty())
    recording.repository = std::filesystem::absolute(options.source_root).lexically_normal();
}

Diagnosis diagnose_selection(const Analysis& analysis, const Selection& selection,
                             const Options& options) {
  Diagnosis diagnosis = analysis.diagnose(selection);
  apply_source_root(diagnosis.recording, options);
  return diagnosis;
}

}  // namespace bwprobe::cli
