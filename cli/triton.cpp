#include "cli/triton.h"

#include <fmt/format.h>

#include <regex>
#include <sstream>

#include "capture/error.h"
#include "capture/files.h"
#include "probe/cuda/cubin.h"

namespace bwprobe::embedded {
std::string_view compile_triton();
}

namespace bwprobe::cli {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fs::path triton_cache() {
  if (const std::string cache = variable("TRITON_CACHE_DIR"); !cache.empty()) return cache;
  const std::string home = variable("TRITON_HOME");
  return fs::path(home.empty() ? variable("HOME") : home) / ".triton" / "cache";
}

// From the line of Triton's own code that begins the kernel.
std::vector<std::string> parameters_in(const std::string& ttir) {
  static const std::regex parameter(
      R"(%(\w+): (?:!tt\.ptr<(\w+)[^>]*>|(\w+))(?: \{[^}]*tt\.divisibility = (\d+))?)");
  const std::size_t start = std::min(ttir.find("tt.func public"), ttir.size());
  const std::string line = ttir.substr(start, ttir.find('\n', start) - start);
  std::vector<std::string> parameters;
  for (std::sregex_iterator next(line.begin(), line.end(), parameter);
       next != std::sregex_iterator(); ++next) {
    const std::smatch& one = *next;
    parameters.push_back(fmt::format("{}:{}:{}", one.str(1),
                                     one[2].matched ? '*' + one.str(2) : one.str(3), one.str(4)));
  }
  // Such as a tensor descriptor, which becomes several.
  return line.find("!tt.tensordesc") == std::string::npos ? parameters : std::vector<std::string>();
}

}  // namespace

std::vector<std::string> find_triton_parameters(const SavedLaunch& launch) {
  const std::string section = std::string(probe::kCodeSection) + launch.kernel;
  const std::string_view code = probe::section_of(launch.cubin, section);
  std::error_code ignored;
  for (const fs::directory_entry& folder : fs::directory_iterator(triton_cache(), ignored)) {
    const fs::path cubin = folder.path() / (launch.kernel + ".cubin");
    const fs::path ttir = folder.path() / (launch.kernel + ".ttir");
    if (fs::exists(cubin, ignored) && fs::exists(ttir, ignored) &&
        probe::section_of(read_file(cubin), section) == code)
      return parameters_in(read_file(ttir));
  }
  return {};
}

std::string triton_request(const Trial& trial, const SavedLaunch& saved,
                           const std::vector<SavedBuffer>& buffers) {
  const Candidate& candidate = trial.candidate;
  if (saved.triton_parameters.empty()) {
    throw InputError(fmt::format(
        "--with {}: the snapshot lacks the types of a Triton kernel's parameters. Save it again, "
        "with TRITON_CACHE_DIR as the program has it, or give kernel.asm[\"ptx\"] in a .ptx file",
        candidate.code_label));
  }
  std::vector<std::string> words = {
      fs::absolute(candidate.code_label), "--saved=" + saved.kernel, "--entry=" + candidate.entry,
      fmt::format("--capability={}{}", saved.device.compute_major, saved.device.compute_minor),
      fmt::format("--warps={}", saved.shape.block.count() / kWarpSize)};
  for (const std::string& parameter : saved.triton_parameters)
    words.push_back("--parameter=" + parameter);
  for (const auto& [name, value] : trial.defines)
    words.push_back(fmt::format("--define={}={}", name, value));
  for (const Scalar& scalar : candidate.scalars)
    words.push_back(fmt::format("--changed={}", scalar.index + 1));
  for (const SavedBuffer& buffer : buffers) {
    if (buffer.typed_by == SavedBuffer::TypedBy::kUser)
      words.push_back(fmt::format("--type={}={}", buffer.id, name_of(buffer.type)));
  }
  std::string request;
  for (const std::string& word : words) request += word + '\0';
  return request;
}

std::vector<std::string> triton_command(const std::string& request, const fs::path& cubin) {
  const fs::path script = fs::path(cubin).replace_filename("compile_triton.py");
  write_file(script, embedded::compile_triton());
  const std::string python = variable("BWPROBE_PYTHON");
  std::vector<std::string> command = {python.empty() ? "python3" : python, script, cubin};
  std::istringstream words(request);
  for (std::string word; std::getline(words, word, '\0');) command.push_back(word);
  return command;
}

void take_triton_launch(const fs::path& cubin, Candidate& candidate) {
  candidate.shape.block = {};
  std::istringstream(read_file(fs::path(cubin).replace_extension(".launch"))) >>
      candidate.shape.block.x >> candidate.shape.shared_bytes >> candidate.entry;
  candidate.may_race = true;
}

}  // namespace bwprobe::cli
