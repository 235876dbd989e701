#include <fmt/format.h>

#include <charconv>

#include "analyzers/replay/compare_replay.h"
#include "capture/error.h"
#include "capture/snapshot_file.h"
#include "cli/commands.h"
#include "cli/comparison_output.h"
#include "cli/compile.h"
#include "cli/edit_run.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "cli/selection.h"
#include "probe/launcher/temp_directory.h"

namespace bwprobe::cli {
namespace {

// Empty unless all of the text is such a list.
template <class Number>
std::vector<Number> numbers_in(std::string text) {
  for (std::size_t at = 0; (at = text.find(", ")) != std::string::npos;) text.erase(at + 1, 1);
  std::vector<Number> numbers;
  for (const char *at = text.data(), *end = at + text.size();; ++at) {
    const std::from_chars_result read = std::from_chars(at, end, numbers.emplace_back());
    at = read.ptr;
    if (read.ec != std::errc() || (at != end && *at != ',')) return {};
    if (at == end) return numbers;
  }
}

std::optional<Dim3> dimensions_in(const char* flag, const std::string& text) {
  if (text.empty()) return std::nullopt;
  std::vector<std::uint32_t> sizes = numbers_in<std::uint32_t>(text);
  if (sizes.empty() || sizes.size() > 3 || std::ranges::count(sizes, 0) > 0)
    throw InputError(
        fmt::format("{} {}: give one to three positive numbers, such as 256 or 32,8", flag, text));
  sizes.resize(3, 1);
  return Dim3{sizes[0], sizes[1], sizes[2]};
}

Tolerance tolerance_in(const std::string& text) {
  if (text.empty()) return {};
  for (const NumberType type :
       {NumberType::kF16, NumberType::kBf16, NumberType::kF32, NumberType::kF64}) {
    const std::string prefix = fmt::format("{}=", name_of(type));
    if (!text.starts_with(prefix)) continue;
    const std::vector<double> errors = numbers_in<double>(text.substr(prefix.size()));
    const auto is_valid = [](double error) { return error >= 0 && std::isfinite(error); };
    if (!errors.empty() && errors.size() <= 2 && std::ranges::all_of(errors, is_valid) &&
        errors[0] < 1)
      return {true, type, errors[0], errors.size() == 2 ? errors[1] : 0};
  }
  throw InputError(
      fmt::format("--tolerance {}: give f16, bf16, f32 or f64, a relative error below 1 and "
                  "perhaps an absolute one, such as f32=1e-5 or f16=1e-3,1e-4",
                  text));
}

// The cubin or PTX that --with stands for.
std::string code_of(const Options& options, const Device& device,
                    const std::filesystem::path& folder) {
  const std::filesystem::path extension = std::filesystem::path(options.with).extension();
  if (extension == ".cu") {
    // With the instructions that only this architecture has.
    const std::string architecture =
        fmt::format("-arch=sm_{}{}{}", device.compute_major, device.compute_minor,
                    device.compute_major >= 9 ? "a" : "");
    return compile(options.with, {"-cubin", architecture}, folder / "edited.cubin", options);
  }
  if (extension != ".ptx" && extension != ".cubin")
    throw InputError(fmt::format("--with {}: give a .cu, .ptx or .cubin file", options.with));
  check_readable(options.with);
  return options.with;
}

}  // namespace

int replay(const Options& options) {
  const std::string format = format_of(options);
  const Gate gate(options);
  if (options.operands.size() != 1)
    throw InputError("give one snapshot; an edited kernel goes after --with");
  const std::optional<Dim3> grid = dimensions_in("--grid", options.grid);
  const std::optional<Dim3> block = dimensions_in("--block", options.block);
  const Tolerance tolerance = tolerance_in(options.tolerance);
  check_writable(options.output);
  check_writable(options.save);
  const SnapshotReader file(options.operands[0]);
  const Snapshot& saved = file.snapshot();

  const TempDirectory folder;
  ReplayJob job = job_for(options.operands[0], saved);
  job.shape = {grid.value_or(job.shape.grid), block.value_or(job.shape.block),
               options.shared_bytes.value_or(job.shape.shared_bytes)};
  job.entry = options.entry;
  job.code_label = options.with;
  job.tolerance = tolerance;
  if (!options.with.empty()) job.code = code_of(options, saved.launch.device, folder.path());

  RecordOptions settings = record_options(options, {});
  // Here --timeout limits the kernel, not the run.
  job.limit = settings.timeout.value_or(job.limit);
  settings.timeout.reset();
  auto [outcome, capture] = run_edit(job, saved.program, settings);

  using Failure = ReplayOutcome::Failure;
  if (outcome.failure == Failure::kBadInput) throw InputError(outcome.message);
  if (outcome.failure == Failure::kEditFailed) throw RecordingError(outcome.message);
  if (outcome.failure == Failure::kCannotReplay)
    throw RecordingError("the saved launch cannot be replayed: " + outcome.message);

  save(capture, options.save);
  apply_source_root(capture.recording, options);
  const Comparison comparison =
      compare_replay(std::move(capture), saved, job, outcome, gate.accepted());
  const int status = deliver_comparison(comparison, format, gate, options);
  return comparison.replay->has_same_output ? status : kGateTripped;
}

}  // namespace bwprobe::cli
