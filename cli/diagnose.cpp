#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analyzers/analysis.h"
#include "capture/capture_file.h"
#include "capture/error.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "reports/report.h"

namespace bwprobe::cli {
namespace {

// An empty selection must not read as a clean report.
void require_a_match(const Analysis& analysis, const Selection& selection, const Options& options) {
  const Scope scope = analysis.scope_of(selection);
  std::set<std::string> ranges;
  bool has_work = false;
  for (const Timeline* timeline : scope.timelines) {
    std::vector<bool> is_used(timeline->ranges.size());
    for (const Work& work : timeline->work) is_used[work.range] = true;
    for (std::uint32_t range = 0; range < is_used.size(); ++range) {
      has_work = has_work || (is_used[range] && scope.covers(*timeline, range));
      if (is_used[range] && range != 0 && ranges.size() < 8)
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
  if (selection.is_kernel && scope.kernels.empty())
    throw InputError(fmt::format("no kernel's name matches {}", options.kernel));
}

bool trips_gate(const Diagnosis& diagnosis, const std::string& level) {
  const Severity least = level == "error"     ? Severity::kError
                         : level == "warning" ? Severity::kWarning
                                              : Severity::kNote;
  return !level.empty() && std::ranges::any_of(diagnosis.findings, [&](const Finding& f) {
    return f.severity >= least && !f.is_ignored;
  });
}

}  // namespace

int diagnose(const Options& options) {
  const std::string format = format_of(options);
  const Selection selection = selection_of(options);
  check_writable(options.output);
  check_writable(options.save);
  // A script that reads the report must not find the program's output in it.
  const bool owns_stdout = options.output.empty() && format != "terminal";
  const bool records = names_a_program(options);
  if (!records && options.operands.empty())
    throw InputError(
        "give a program after --, a .cu file or a capture; see bwprobe diagnose --help");
  if (!records && !options.save.empty())
    throw InputError("--save keeps a new recording; a saved capture can be copied");
  std::vector<Diagnosis> parts;
  for (std::size_t i = 0; i < (records ? 1 : options.operands.size()); ++i) {
    const Capture capture =
        records ? record_program(options, owns_stdout ? STDERR_FILENO : STDOUT_FILENO)
                : load_capture(options.operands[i]);
    save(capture, options.save);
    const Analysis analysis(capture);
    require_a_match(analysis, selection, options);
    parts.push_back(analysis.diagnose(selection));
  }
  const Diagnosis diagnosis = merge(std::move(parts));
  const char* gap = records && options.output.empty() ? "\n" : "";
  deliver(options, format == "json" ? reports::json_report(diagnosis)
                   : format == "markdown"
                       ? reports::markdown_report(diagnosis)
                       : gap + reports::terminal_report(diagnosis, wants_colour(options)));
  if (diagnosis.recording.failed())
    throw RecordingError("the program " + describe_ending(diagnosis.recording));
  return trips_gate(diagnosis, options.fail_on) ? kGateTripped : kDiagnosed;
}

}  // namespace bwprobe::cli
