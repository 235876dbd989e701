#include "cli/compile_edits.h"

#include <fmt/format.h>

#include <regex>
#include <set>
#include <sstream>

#include "capture/files.h"
#include "cli/compile.h"
#include "cli/triton.h"
#include "probe/cuda/cubin.h"
#include "probe/launcher/child.h"
#include "probe/launcher/progress.h"
#include "reports/layout.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe::cli {
namespace {

namespace fs = std::filesystem;

std::set<std::string> kernels_in(const std::string& cubin) {
  const std::string bytes = read_file(cubin);
  std::set<std::string> kernels;
  for (const probe::Symbol& symbol : probe::symbols_of(bytes)) {
    if (symbol.is_kernel) kernels.emplace(symbol.name);
  }
  return kernels;
}

// Runs each different compilation once, and all of them side by side.
class Batch {
 public:
  explicit Batch(fs::path folder) : folder_(std::move(folder)) { fs::create_directory(folder_); }

  // `recipe` stands for all that the code depends on. `command` gets the cubin to write.
  void add(Trial& trial, const std::string& recipe,
           const std::function<std::vector<std::string>(const fs::path&)>& command) {
    const auto [entry, is_new] = index_of_.try_emplace(recipe, runs_.size());
    if (is_new) runs_.push_back({command(cubin(entry->second))});
    users_.emplace_back(&trial, entry->second);
  }

  // `take` gets each candidate, with its cubin if it compiled.
  void run(const Options& options,
           const std::function<void(Trial&, const ToolRun&, const std::string&)>& take) {
    if (runs_.empty()) return;
    Progress(!options.quiet)
        .say(reports::printable(fmt::format("compiling {}{}",
                                            runs_.size() == 1
                                                ? users_[0].first->candidate.code_label
                                                : format_count(runs_.size(), "version"),
                                            users_[0].first->candidate.code_label.ends_with(".cu")
                                                ? " (NVCC_APPEND_FLAGS adds flags)"
                                                : "")));
    run_tools(runs_);
    for (const auto& [trial, index] : users_) take(*trial, runs_[index], cubin(index));
  }

 private:
  [[nodiscard]] fs::path cubin(std::size_t index) const {
    return folder_ / fmt::format("{}.cubin", index);
  }

  fs::path folder_;
  std::map<std::string, std::size_t> index_of_;
  std::vector<ToolRun> runs_;
  std::vector<std::pair<Trial*, std::size_t>> users_;
};

// The macros go into a file, since nvcc would hand them to a shell.
void add_cuda(Batch& batch, Trial& trial, const Device& device, const std::string& instance = "") {
  const std::string path = path_for_nvcc(trial.candidate.code_label);
  std::string text;
  for (const auto& [name, value] : trial.defines)
    text += fmt::format("#define {} {}\n", name, value);
  text += fmt::format("#include \"{}\"\n", path);
  if (!instance.empty()) text += fmt::format("auto* bwprobe_instance = &{};\n", instance);
  batch.add(trial, text, [&](const fs::path& cubin) {
    const bool is_plain = trial.defines.empty() && instance.empty();
    const fs::path wrapper = fs::path(cubin).replace_extension(".cu");
    if (!is_plain) write_file(wrapper, text);
    // With the instructions that only this architecture has.
    const std::string architecture =
        fmt::format("-arch=sm_{}{}{}", device.compute_major, device.compute_minor,
                    device.compute_major >= 9 ? "a" : "");
    return nvcc_command(is_plain ? path : wrapper.string(), {"-cubin", architecture}, cubin);
  });
}

void note_failure(Trial& trial, const ToolRun& run) {
  std::istringstream lines(run.messages);
  std::string reason;
  for (std::string line; reason.empty() && std::getline(lines, line);) {
    if (const std::size_t at = line.find("error: "); at != std::string::npos)
      reason = ": " + line.substr(at + 7);
  }
  trial.compiler_output = run.messages;
  trial.check = {ReplayFailure::kBadInput,
                 fmt::format("{} does not compile{}", trial.candidate.code_label, reason)};
}

// The preprocessor only warns, and every candidate would be the same.
void refuse_overridden_defines(const Trial& trial, const ToolRun& run) {
  for (const auto& [name, value] : trial.defines) {
    if (std::regex_search(run.messages,
                          std::regex(fmt::format("\\W{}\\W+(macro )?redefined", name))))
      throw InputError(
          fmt::format("-D {0} has no effect, since {1} defines it again; put that between #ifndef "
                      "{0} and #endif",
                      name, trial.candidate.code_label));
  }
}

// The template's instance that is wanted and is not in the compiled file; empty if there is none.
std::string missing_instance(const Candidate& candidate, const SavedLaunch& saved) {
  const std::string wanted =
      candidate.entry.empty() ? instance_name(demangle(saved.kernel)) : candidate.entry;
  if (!wanted.ends_with('>')) return "";
  const std::string looked_for = candidate.entry.empty() ? bare_name(wanted) : wanted;
  return std::ranges::any_of(
             kernels_in(candidate.code),
             [&](const std::string& one) { return is_called(kernel_name(one), looked_for); })
             ? ""
             : wanted;
}

void take_instance(Trial& trial, const ToolRun& run, const std::string& cubin) {
  Candidate& candidate = trial.candidate;
  const std::set<std::string> old = kernels_in(candidate.code);
  if (!run.has_succeeded) {
    // The file's only kernel may take the place of the saved template.
    if (!candidate.entry.empty() || old.size() != 1) note_failure(trial, run);
    return;
  }
  candidate.code = cubin;
  // The compiler may spell it otherwise than the user did.
  for (const std::string& kernel : kernels_in(cubin)) {
    if (!old.contains(kernel)) candidate.entry = kernel;
  }
}

}  // namespace

void compile_edits(std::vector<Trial>& trials, const SavedLaunch& saved, const ReplayJob& job,
                   const fs::path& folder, const Options& options) {
  Batch files(folder / "files");
  for (Trial& trial : trials) {
    const std::string& file = trial.candidate.code_label;
    if (file.ends_with(".cu")) {
      add_cuda(files, trial, saved.device);
    } else if (file.ends_with(".py")) {
      check_readable(file);
      if (!options.blocks.empty() || !options.shared.empty())
        throw InputError(
            "Triton chooses the block and the shared memory; give -D num_warps and -D num_stages");
      const std::string request = triton_request(trial, saved, job.buffers);
      files.add(trial, request,
                [&](const fs::path& cubin) { return triton_command(request, cubin); });
    } else if (file.ends_with(".ptx") || file.ends_with(".cubin")) {
      check_readable(trial.candidate.code = file);
    } else if (!file.empty()) {
      throw InputError(fmt::format("--with {}: give a .cu, .ptx, .cubin or .py file", file));
    }
  }
  Batch instances(folder / "instances");
  files.run(options, [&](Trial& trial, const ToolRun& run, const std::string& cubin) {
    if (!run.has_succeeded) return note_failure(trial, run);
    refuse_overridden_defines(trial, run);
    trial.candidate.code = cubin;
    if (trial.candidate.code_label.ends_with(".py"))
      return take_triton_launch(cubin, trial.candidate);
    if (const std::string instance = missing_instance(trial.candidate, saved); !instance.empty())
      add_cuda(instances, trial, saved.device, instance);
  });
  instances.run(options, take_instance);
}

}  // namespace bwprobe::cli
