#include "tests/fuzz/targets.h"

#include <cmath>
#include <map>
#include <set>
#include <sstream>

#include "analyzers/replay/buffers.h"
#include "analyzers/timing/figures.h"
#include "capture/capture_file.h"
#include "capture/encoding.h"
#include "capture/snapshot_file.h"
#include "probe/cuda/line_table.h"
#include "probe/cuda/machine_code.h"
#include "probe/cuda/outline.h"
#include "probe/cuda/spans.h"
#include "probe/launcher/temp_directory.h"
#include "tests/support/mutation.h"
#include "tests/support/paths.h"
#include "tests/support/soundness.h"
#include "text/names.h"

namespace bwprobe::test {
namespace {

namespace fs = std::filesystem;
using Seeds = std::vector<std::string>;

constexpr std::uintmax_t kSmallFile = 4 << 10;
constexpr std::size_t kSmallCapture = 12 << 10;

std::set<fs::path> small_captures() {
  std::set<fs::path> paths;
  for (const auto& entry : fs::recursive_directory_iterator(source_path("tests/captures"))) {
    if (entry.path().extension() == ".bwprobe" && entry.file_size() <= kSmallFile)
      paths.insert(entry.path());
  }
  return paths;
}

Seeds record_seeds() {
  Seeds seeds;
  for (const fs::path& path : small_captures()) seeds.push_back(records_of(load_capture(path)));
  std::erase_if(seeds, [](const std::string& seed) { return seed.size() > kSmallCapture; });
  return seeds;
}

std::string run_records(std::string_view input) { return flaw_in_reports_of(capture_of(input)); }

Seeds file_seeds() { return {read_file(source_path("tests/captures/format-1.bwprobe"))}; }

std::string run_file(std::string_view input) {
  const TempDirectory directory;
  write_file(directory.path() / "input", input);
  return flaw_in_reports_of(load_capture(directory.path() / "input"));
}

Seeds snapshot_seeds() { return {read_file(source_path("tests/snapshots/format-1.snapshot"))}; }

std::string flaw_in_snapshot(const fs::path& path) {
  const SnapshotReader file(path);
  const SavedLaunch& launch = file.snapshot().launch;
  std::string piece(kSnapshotPieceBytes, 0);
  for (std::size_t i = 0; i < file.pieces().size(); ++i) file.read_piece(i, piece.data());
  std::uint64_t end = 0;
  for (const probe::Span& span : probe::spans_to_map(launch.regions)) {
    if (span.start < end || span.end <= span.start) return "the spans to map overlap";
    end = span.end;
  }
  return describe_address(end, buffers_of(launch)).empty() ? "an address has no name" : "";
}

std::string run_snapshot(std::string_view input) {
  const TempDirectory directory;
  write_file(directory.path() / "input", input);
  return flaw_in_snapshot(directory.path() / "input");
}

// The checksum would stop most changes to a snapshot's description, so this packs them afresh.
Seeds description_seeds() {
  Snapshot snapshot = SnapshotReader(source_path("tests/snapshots/format-1.snapshot")).snapshot();
  snapshot.launch.cubin = "code";
  return {encoding::packed(snapshot)};
}

std::string run_description(std::string_view input) {
  const auto snapshot = encoding::unpacked<Snapshot>(input);
  for (const Region& region : snapshot.launch.regions) {
    if (region.size > kSnapshotPieceBytes) return "";
  }
  const TempDirectory directory;
  OutputFile file(directory.path() / "input");
  write_snapshot(snapshot, "/dev/zero", file);
  return flaw_in_snapshot(file.draft());
}

Seeds output_seeds() {
  Seeds seeds = {"n,time_us,gbps\n100,250,3", "| MiB | us |\n| 16 | 1,234.5e-1 |",
                 "[0.5] 12:34:56.7 \x1b[32m1,5\x1b[0m GiB/s"};
  for (const fs::path& path : small_captures()) {
    std::string& text = seeds.emplace_back();
    for (const OutputLine& line : load_capture(path).output) text += line.text + '\n';
  }
  return seeds;
}

std::string run_figures(std::string_view input) {
  std::vector<OutputLine> output;
  std::istringstream lines{std::string(input)};
  for (std::string line; std::getline(lines, line);) output.push_back({0, line});
  for (const Figure& figure : find_figures(output)) {
    if (!std::isfinite((figure.value + figure.step) * figure.scale) || figure.step <= 0)
      return figure.text + " has no finite value";
  }
  return "";
}

Seeds name_seeds() {
  // The first two double in length with each argument.
  Seeds seeds = {"_Z1f1AIiiES_IS0_S0_ES_IS1_S1_ES_IS2_S2_ES_IS3_S3_ES_IS4_S4_ES_IS5_S5_E",
                 "_Z1fDp1AIS_IiiES_IS0_S0_ES_IS1_S1_ES_IS2_S2_ES_IS3_S3_ES_IS4_S4_EE",
                 "_Z1f" + std::string(1000, 'P') + "i"};
  const Capture torch = load_capture(source_path("tests/captures/programs/torch_synced.bwprobe"));
  for (const KernelShape& shape : torch.processes.at(0).shapes) seeds.push_back(shape.name);
  return seeds;
}

std::string run_names(std::string_view input) {
  const std::string name = kernel_name(std::string(input));
  return name.size() > 100 ? name + " is not short" : "";
}

template <class Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string cubin_with(const std::map<std::string, std::string>& sections) {
  std::string names(1, '\0');
  std::string contents;
  std::string headers;
  for (const auto& [name, content] : sections) {
    headers += bytes_of(Elf64_Shdr{.sh_name = static_cast<Elf64_Word>(names.size()),
                                   .sh_offset = sizeof(Elf64_Ehdr) + contents.size(),
                                   .sh_size = content.size()});
    names += name + '\0';
    contents += content;
  }
  const Elf64_Shdr of_names{.sh_offset = sizeof(Elf64_Ehdr) + contents.size(),
                            .sh_size = names.size()};
  const Elf64_Ehdr header{.e_ident = {0x7f, 'E', 'L', 'F'},
                          .e_shoff = of_names.sh_offset + names.size(),
                          .e_shnum = static_cast<Elf64_Half>(sections.size() + 1)};
  return bytes_of(header) + contents + names + bytes_of(of_names) + headers;
}

Seeds cubin_seeds() {
  using namespace std::string_literals;
  const std::array<std::uint64_t, 2> local_load = {0x183, 4 << 9};
  const auto with_length = [](const std::string& text) {
    return bytes_of(static_cast<std::uint32_t>(text.size())) + text;
  };
  // DWARF 2: a header that names one file; an address, a row, an inlined call and another row.
  const std::string before_address =
      "\2\0"s + with_length("\1\1\xfb\16\12\0\1\1\1\1\0\0\0\1\0f.cu\0\0\0\0\0"s) + "\0\11\2"s;
  const std::string lines = before_address + std::string(8, '\0') + "\1\0\2\x90\1\x30"s;
  const Elf64_Rel relocation{.r_offset = sizeof(std::uint32_t) + before_address.size()};
  return {cubin_with({{".text.f", bytes_of(local_load)},
                      {".nv_debug_info_reg_sass", "g"},
                      {".strtab", "f"},
                      {".symtab", bytes_of(Elf64_Sym{})},
                      {".debug_line", with_length(lines)},
                      {".rel.debug_line", bytes_of(relocation)}})};
}

std::string run_cubin(std::string_view input) {
  for (const std::string_view function : probe::debug_functions(input)) {
    for (const Instruction& instruction : probe::local_instructions(input, std::string(function))) {
      if (instruction.offset >= input.size()) return "an instruction lies outside the cubin";
    }
  }
  if (probe::LineTable(input, "f").at(0).file.size() > input.size())
    return "a path is longer than the cubin";
  const std::vector<Op> ops = probe::outline_of(input, "f", 9);
  for (std::size_t i = 0; i < ops.size(); ++i) {
    if (i + ops[i].jump >= ops.size() || i + ops[i].address_source >= ops.size())
      return "an instruction leads outside the outline";
  }
  for (const std::string_view name : probe::parent_functions(input)) {
    if (input.find(name) == std::string_view::npos) return "a name lies outside the cubin";
  }
  return "";
}

}  // namespace

const std::vector<FuzzTarget>& fuzz_targets() {
  static const std::vector<FuzzTarget> targets = {
      {"records", record_seeds, run_records, true},
      {"file", file_seeds, run_file},
      {"snapshot", snapshot_seeds, run_snapshot},
      {"description", description_seeds, run_description},
      {"figures", output_seeds, run_figures},
      {"names", name_seeds, run_names},
      {"cubin", cubin_seeds, run_cubin}};
  return targets;
}

}  // namespace bwprobe::test
