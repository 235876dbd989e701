// Modules are patched before the launch call. Loading code in the Sanitizer's launch callback
// deadlocks on streams other than the default.

#include "probe/addresses/patcher.h"

#include <utility>

#include "probe/addresses/decode_buffer.h"
#include "probe/cuda/line_table.h"
#include "probe/cuda/machine_code.h"
#include "probe/cuda/outline.h"

namespace bwprobe::embedded {
std::string_view collect();
std::string_view patch();
}  // namespace bwprobe::embedded

namespace bwprobe::probe {
namespace {

constexpr int kSlowdownOfPatch = 100;
constexpr auto kOtherPatches = std::to_array<std::pair<Sanitizer_InstructionId, const char*>>(
    {{SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, "bwprobe_shared_access"},
     {SANITIZER_INSTRUCTION_LOCAL_MEMORY_ACCESS, "bwprobe_local_access"},
     {SANITIZER_INSTRUCTION_MATRIX_MEMORY_ACCESS, "bwprobe_matrix_access"}});

std::vector<CodeSite> code_sites(std::string_view cubin, const std::string& function,
                                 const LineTable& lines) {
  std::map<std::tuple<CodeKind, std::string, std::uint32_t>, CodeSite> by_line;
  for (const auto& [offset, kind] : notable_instructions(cubin, function)) {
    // No finding quotes these, and they are on many lines.
    const Location at = kind == CodeKind::kSpecialFunction ? Location{} : lines.at(offset);
    ++by_line.try_emplace({kind, at.file, at.line}, CodeSite{kind, 0, at}).first->second.count;
  }
  std::vector<CodeSite> sites;
  sites.reserve(by_line.size());
  for (auto& [line, site] : by_line) sites.push_back(std::move(site));
  return sites;
}

// From where they are in the GPU to their offsets. Those in the driver's code have no line.
void place_instructions(const replayer::LoadedKernel& kernel, const LineTable& lines,
                        std::vector<Instruction>& instructions) {
  const std::vector<LinkedFunction> functions = linked_functions(kernel.cubin, kernel.name());
  std::map<std::uint64_t, const LinkedFunction*> by_start;
  for (const LinkedFunction& function : functions) {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    BWPROBE_SANITIZER(sanitizerGetFunctionPcAndSize, kernel.module, function.name.c_str(), &start,
                      &size);
    by_start[start] = &function;
  }
  for (Instruction& instruction : instructions) {
    const auto next = by_start.upper_bound(instruction.offset);
    if (next == by_start.begin()) continue;
    const auto [start, function] = *std::prev(next);
    if (instruction.offset - start >= function->code.size()) continue;
    instruction.offset += function->offset - start;
    instruction.location = lines.at(instruction.offset);
  }
}

}  // namespace

Patcher::Patcher(replayer::Player& player) : player_(player) {
  BWPROBE_SANITIZER(sanitizerAddPatches, embedded::patch().data(), player.context());
  BWPROBE_DRIVER(cuMemAllocHost, reinterpret_cast<void**>(&copy_), sizeof *copy_);
}

void Patcher::run(const replayer::Due& due, Patch patch, std::uint32_t sm_count) {
  CUmodule module = due.kernel.module;
  if (const Patch old = std::exchange(patches_[module], patch); old != patch) {
    if (old != Patch::kNone) BWPROBE_SANITIZER(sanitizerUnpatchModule, module);
    for (const auto& [instruction, name] : kOtherPatches) {
      if (patch == Patch::kSamplingAll)
        BWPROBE_SANITIZER(sanitizerPatchInstructions, instruction, module, name);
    }
    if (patch != Patch::kNone) {
      sees_bulk_copies_ = patch_global_accesses(
          module, patch == Patch::kFollowing ? "bwprobe_followed" : "bwprobe");
      BWPROBE_SANITIZER(sanitizerPatchModule, module);
    }
  }
  set_patch_argument(patch == Patch::kNone ? nullptr : buffer_.as<void>());
  if (patch == Patch::kNone) return player_.run(due);
  if (std::exchange(has_sectors_, true) || patch != Patch::kFollowing)
    BWPROBE_DRIVER(cuMemsetD8, buffer_.at(), 0, sizeof(SampleBuffer));
  player_.run(due, sm_count, kSlowdownOfPatch);
}

const TouchedSectors& Patcher::take_sectors() {
  if (collect_ == nullptr) {
    CUmodule module = nullptr;
    BWPROBE_DRIVER(cuMemAllocHost, reinterpret_cast<void**>(&touched_), sizeof *touched_);
    BWPROBE_DRIVER(cuModuleLoadData, &module, embedded::collect().data());
    BWPROBE_DRIVER(cuModuleGetFunction, &collect_, module, "bwprobe_collect");
  }
  CUdeviceptr buffer = buffer_.at();
  std::array<void*, 2> arguments = {&buffer, &touched_};
  BWPROBE_DRIVER(cuLaunchKernel, collect_, kCollectingBlocks, 1, 1, kCollectingThreads, 1, 1, 0,
                 nullptr, arguments.data(), nullptr);
  BWPROBE_DRIVER(cuStreamSynchronize, nullptr);
  has_sectors_ = false;
  return *touched_;
}

AddressSample Patcher::sample(const replayer::Due& due, const Pick& pick) {
  const replayer::LoadedKernel& kernel = due.kernel;
  BWPROBE_DRIVER(cuMemcpyDtoH, copy_, buffer_.at(), sizeof *copy_);
  AddressSample sample = decode_buffer(*copy_, pick.launch, allocations_of(player_.memory()));
  sample.local_bytes = kernel.local_bytes;
  sample.caller = kernel.noted->caller;
  sample.arguments = pick.arguments;
  const LineTable lines(kernel.cubin, kernel.name());
  sample.entry = lines.at(0);
  place_instructions(kernel, lines, sample.instructions);
  if (patches_[kernel.module] == Patch::kSamplingAll)
    sample.outline = outline_of(kernel.cubin, kernel.name(), player_.device().compute_major);
  sample.local_instructions = local_instructions(kernel.cubin, kernel.name());
  for (Instruction& instruction : sample.local_instructions)
    instruction.location = lines.at(instruction.offset);
  sample.code = code_sites(kernel.cubin, kernel.name(), lines);
  for (CodeSite& site : sample.code) {
    if (is_unseen(site.kind, sees_bulk_copies_)) site.kind = CodeKind::kUnseenAccess;
  }
  return sample;
}

}  // namespace bwprobe::probe
